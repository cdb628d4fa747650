description: Figures 2, 7 and 14. Navier-Stokes with Gaussian noise on the training targets
sigmas: [0.1, 0.25, 0.5, 1, 2, 4]
grids:
  - dataset=navier_stokes loss=mse,wbm,l1,robust_wbm noise=none,gaussian sigma=${sigmas}
profiles:
  cpu: {sigmas: [0.5, 1]}
  smoke: {sigmas: [0.5, 1]}
