description: WDRL for Figures 1 and 6
delta: 0.0001  # must be the choice of experiment=tuning at the profile
sigmas: [0.1, 0.25, 0.5, 1, 2, 4]
grids:
  - dataset=navier_stokes loss=wdrl loss.delta=${delta} noise=cauchy sigma=${sigmas}
profiles:
  cpu: {seeds: 5, sigmas: [0.5, 1]}
  smoke: {sigmas: [0.5, 1]}
