description: Figure 23. Navier-Stokes with multiplicative noise on the training targets
sigmas: [0.1, 0.25, 0.5, 1, 2]
grids:
  - dataset=navier_stokes loss=mse,wbm,l1,robust_wbm noise=none,multiplicative sigma=${sigmas}
profiles:
  cpu: {seeds: 5, sigmas: [0.25, 0.5, 1]}
  smoke: {sigmas: [0.5, 1]}
