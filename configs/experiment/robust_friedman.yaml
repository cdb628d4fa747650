description: Robust WBM against six losses and the oracle on Friedman's table, and on hard targets
data: dataset=friedman sigma=0.5
sizes: noise.kinds.shift.sigma=1 noise.kinds.stuck.sigma=1.5 noise.kinds.slip.sigma=1
all: loss=mse,l1,huber,student_t,barron,wbm,robust_wbm
oracle: loss=mse,l1 oracle=true
hits: noise=gaussian,cauchy,multiplicative,correlated,shift,stuck,slip,mispair noise.scope=set ${sizes}
most: noise=gaussian,mispair noise.scope=set noise.fraction=0.6
grids:
  - ${data} loss=l1,robust_wbm hard=zeros20,zeros35,zeros80,level,step,rare,log_normal,discrete,uneven,weak,sorted
  - ${data} ${all} noise=none,gaussian,cauchy,quantize noise.fraction=1
  - ${data} ${all} ${hits}
  - ${data} ${oracle} ${hits}
  - ${data} loss=l1,robust_wbm ${most}
  - ${data} ${oracle} ${most}
  - ${data} loss=l1,wbm,robust_wbm noise=mispair noise.fraction=0.75,1
profiles:
  cpu: {seeds: 5}
