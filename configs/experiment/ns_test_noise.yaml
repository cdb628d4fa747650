description: Figures 4, 11 and 18. Navier-Stokes with noise on the test inputs
sigmas: [0.01, 0.03, 0.1, 0.25, 0.5, 1]
common: dataset=navier_stokes noise.where=test
grids:
  - ${common} loss=mse,wbm,l1,robust_wbm noise=none,cauchy,gaussian sigma=${sigmas}
  - ${common} loss=mse,wbm noise=cauchy,gaussian noise.unit=entry sigma=0.5
profiles:
  cpu: {seeds: 5, sigmas: [0.01, 0.03, 0.1, 0.5, 1]}
  smoke: {sigmas: [0.5]}
