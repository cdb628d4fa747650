description: The DRO losses for Figures 7 and 14, with the relative scaling that WBM has
# These three must be the choices of experiment=tuning at the profile.
alpha: 1
rho: 0
epsilon: 0.375
sigmas: [0.1, 0.5, 2, 8]
common: dataset=navier_stokes noise=gaussian sigma=${sigmas} loss.relative=true
grids:
  - ${common} loss=cvar loss.alpha=${alpha}
  - ${common} loss=chi_square loss.rho=${rho}
  - ${common} loss=chi_square_doro loss.epsilon=${epsilon} sigma=0.5
profiles:
  cpu: {seeds: 8}
  smoke: {sigmas: [0.5, 2]}
