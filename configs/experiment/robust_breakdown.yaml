description: The error against the share of corrupted samples, to show where each loss breaks down
data: dataset=friedman,oscillator sigma=1 noise.scope=set
hits: noise=shift,mispair noise.fraction=0.15,0.3,0.45,0.6,0.75,0.9
grids:
  - ${data} loss=l1,student_t,robust_wbm noise=none
  - ${data} loss=l1,student_t,robust_wbm ${hits}
  - ${data} loss=l1 oracle=true ${hits}
profiles:
  cpu: {seeds: 5}
