description: Figures 6, 13 and 17. Navier-Stokes with Cauchy noise on the training targets
sigmas: [0.004, 0.02, 0.05, 0.5]
few: ${profile.seeds}  # for the losses that no claim is about
common: dataset=navier_stokes noise=none,cauchy sigma=${sigmas}
grids:
  - ${common} loss=mse,wbm
  - ${common} loss=l1,robust_wbm seed=range(${few})
profiles:
  cpu: {seeds: 13, few: 5}
  smoke: {sigmas: [0.05, 0.5]}
