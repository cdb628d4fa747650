description: The grids of WDRL and the DRO losses, at a seed that no figure uses
# `wbm report` picks from each grid by validation MAE, and flags an experiment that uses another value.
# Each grid reaches its method's limit, at which it is L1, MSE or chi-square DRO.
common: dataset=navier_stokes sigma=0.5 seed=100
dro: ${common} noise=gaussian loss.relative=true
grids:
  - ${common} noise=cauchy loss=wdrl loss.delta=1e-8,1e-6,1e-4,1e-3,1e-2
  - ${dro} loss=cvar loss.alpha=0.3,0.6,0.8,0.9,1
  - ${dro} loss=chi_square loss.rho=0,0.001,0.01,0.1,1
  - ${dro} loss=chi_square_doro loss.epsilon=0,0.125,0.25,0.375,0.5,0.75
