description: Figures 5 and 6 on the published PDE files, in place of regenerated data
sigmas: [0.1, 0.25, 0.5, 1, 2, 4]
common: dataset.source=published loss=mse,wbm,l1,robust_wbm sigma=${sigmas}
grids:
  - ${common} dataset=navier_stokes dataset.time=1 noise=none,cauchy
  - ${common} dataset=wave noise=none,gaussian
profiles:
  cpu: {seeds: 5, sigmas: [0.5, 1]}
  smoke: {sigmas: [0.5]}
