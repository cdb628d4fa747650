description: WDRL for Figure 2 and Table 1
delta: 0.0001  # must be the choice of experiment=tuning at the profile
sigmas: [0.1, 0.25, 0.5, 1, 2, 4]
grids:
  - dataset=navier_stokes loss=wdrl loss.delta=${delta} noise=gaussian sigma=${sigmas}
profiles:
  cpu: {sigmas: [0.5]}
  smoke: {sigmas: [0.5]}
