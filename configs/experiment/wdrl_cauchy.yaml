description: WDRL for Figures 1 and 6. It has no relative scaling, so MSE and WBM go without it too
delta: 1.0e-8  # must be the choice of experiment=tuning at the profile
sigmas: [0.004, 0.02, 0.05, 0.5]
common: dataset=navier_stokes noise=cauchy sigma=${sigmas}
grids:
  - ${common} loss=wdrl loss.delta=${delta}
  - ${common} loss=mse,wbm loss.relative=false
  - dataset=navier_stokes loss=mse
profiles:
  cpu: {seeds: 5}
  smoke: {sigmas: [0.05, 0.5]}
