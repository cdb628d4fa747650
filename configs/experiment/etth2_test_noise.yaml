description: Figures 8, 9, 15 and 16. ETTh2 with noise on the test inputs
cauchy: [0.0005, 0.005, 0.05, 0.5]
gaussian: [0.5, 2, 8, 32]
few: ${profile.seeds}  # for the losses that no claim is about
others: loss=l1,robust_wbm seed=range(${few})
common: dataset=etth2 noise.where=test
# Cauchy noise is judged by the median sample, which it must hit, so it hits them all.
spikes: ${common} noise=none,cauchy noise.fraction=1 sigma=${cauchy}
grids:
  - ${spikes} loss=mse,wbm
  - ${spikes} ${others}
  - ${common} noise=gaussian sigma=${gaussian} loss=mse,wbm
  - ${common} noise=gaussian sigma=${gaussian} ${others}
  - ${common} noise=cauchy,gaussian noise.unit=entry sigma=0.5 loss=mse,wbm seed=range(${few})
profiles:
  cpu: {seeds: 13, few: 5}
  smoke: {cauchy: [0.5], gaussian: [0.5]}
