description: Figures 5, 12 and 19. The wave equation with noise on the training targets
sigmas: [0.1, 0.25, 0.5, 1, 2, 4]
grids:
  - dataset=wave loss=mse,wbm,l1,robust_wbm noise=none,gaussian,cauchy sigma=${sigmas}
profiles:
  cpu: {seeds: 5, sigmas: [0.5, 1]}
  smoke: {sigmas: [0.5]}
