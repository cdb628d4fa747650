description: Figures 6, 13 and 17. Navier-Stokes with Cauchy noise on the training targets
sigmas: [0.1, 0.25, 0.5, 1, 2, 4]
grids:
  - dataset=navier_stokes loss=mse,wbm,l1,robust_wbm noise=none,cauchy sigma=${sigmas}
profiles:
  cpu: {seeds: 5, sigmas: [0.5, 1]}
  smoke: {sigmas: [0.5, 1]}
