description: Figures 7 and 14. Navier-Stokes with Gaussian noise on the training targets
sigmas: [0.1, 0.5, 2, 8]
few: ${profile.seeds}  # for the losses that no claim is about
common: dataset=navier_stokes noise=none,gaussian sigma=${sigmas}
grids:
  - ${common} loss=mse,wbm
  - ${common} loss=l1,robust_wbm seed=range(${few})
profiles:
  cpu: {seeds: 8, few: 5}
  smoke: {sigmas: [0.5, 2]}
