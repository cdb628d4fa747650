description: Figures 4, 11 and 18. Navier-Stokes with noise on the test inputs
cauchy: [0.0002, 0.002, 0.02, 0.5]
gaussian: [0.02, 0.1, 0.5, 2]
few: ${profile.seeds}  # for the losses that no claim is about
others: loss=l1,robust_wbm seed=range(${few})
common: dataset=navier_stokes noise.where=test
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
