description: Figures 5 and 6 on the published PDE files, in place of regenerated data
cauchy: [0.004, 0.02, 0.05, 0.5]
gaussian: [0.1, 0.5, 2, 8]
common: dataset.source=published loss=mse,wbm,l1,robust_wbm
grids:
  - ${common} dataset=navier_stokes dataset.time=1 noise=none,cauchy sigma=${cauchy}
  - ${common} dataset=wave noise=none,gaussian sigma=${gaussian}
profiles:
  cpu: {seeds: 5}
  smoke: {cauchy: [0.5], gaussian: [0.5]}
