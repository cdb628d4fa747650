description: WDRL for Figure 2. It has no relative scaling, so MSE goes without it too
delta: 1.0e-8  # must be the choice of experiment=tuning at the profile
sigmas: [0.1, 0.5, 2, 8]
common: dataset=navier_stokes noise=gaussian sigma=${sigmas}
grids:
  - ${common} loss=wdrl loss.delta=${delta}
  - ${common} loss=mse loss.relative=false
  - dataset=navier_stokes loss=mse
profiles:
  cpu: {seeds: 5}
  smoke: {sigmas: [0.5, 2]}
