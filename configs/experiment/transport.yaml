description: Section 7. A discontinuous solution, with Gaussian noise on the training targets
sigmas: [0.1, 0.25, 0.5, 1]
few: ${profile.seeds}  # for the losses that no claim is about
common: dataset=transport noise=none,gaussian sigma=${sigmas}
grids:
  - ${common} loss=mse,wbm
  - ${common} loss=l1,robust_wbm seed=range(${few})
profiles:
  cpu: {seeds: 8, few: 5, sigmas: [0.1, 0.5]}
  smoke: {sigmas: [0.5]}
