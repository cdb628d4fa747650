description: Section 7. A discontinuous solution, with Gaussian noise on the training targets
sigmas: [0.1, 0.25, 0.5, 1]
grids:
  - dataset=transport loss=mse,wbm,l1,robust_wbm noise=none,gaussian sigma=${sigmas}
profiles:
  cpu: {sigmas: [0.5]}
  smoke: {sigmas: [0.5]}
