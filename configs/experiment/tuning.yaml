description: The grids of WDRL and the DRO losses, at a seed that no figure uses
# `wbm report` picks from each grid by validation MAE, and flags an experiment that uses another value.
common: dataset=navier_stokes sigma=0.5 seed=100
grids:
  - ${common} noise=cauchy loss=wdrl loss.delta=0.0001,0.001,0.01
  - ${common} noise=gaussian loss=cvar loss.alpha=0.3,0.6,0.9
  - ${common} noise=gaussian loss=chi_square loss.rho=0.01,0.1,1
  - ${common} noise=gaussian loss=chi_square_doro loss.epsilon=0.1,0.2,0.35
