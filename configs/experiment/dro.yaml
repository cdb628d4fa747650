description: The DRO losses for Figures 7 and 14 and Table 1
# These three must be the choices of experiment=tuning at the profile.
alpha: 0.9
rho: 0.01
epsilon: 0.35
sigmas: [0.1, 0.25, 0.5, 1, 2, 4]
common: dataset=navier_stokes noise=gaussian
grids:
  - ${common} loss=cvar loss.alpha=${alpha} sigma=${sigmas}
  - ${common} loss=chi_square loss.rho=${rho} sigma=${sigmas}
  - ${common} loss=chi_square_doro loss.epsilon=${epsilon} sigma=0.5
profiles:
  cpu: {sigmas: [0.5, 1]}
  smoke: {sigmas: [0.5, 1]}
