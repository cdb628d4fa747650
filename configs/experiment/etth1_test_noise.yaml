description: Figures 8, 9, 15 and 16. ETTh1 with noise on the test inputs
sigmas: [0.1, 0.25, 0.5, 1, 2, 4]
common: dataset=etth1 noise.where=test
grids:
  - ${common} loss=mse,wbm,l1,robust_wbm noise=none,cauchy,gaussian sigma=${sigmas}
  - ${common} loss=mse,wbm noise=cauchy,gaussian noise.unit=entry sigma=0.5
profiles:
  cpu: {seeds: 13, sigmas: [0.1, 0.5, 1]}
  smoke: {sigmas: [0.5]}
