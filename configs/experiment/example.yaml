description: MSE against WBM on the wave equation, with Cauchy noise on the targets or the test inputs
sigmas: [0.1, 0.25, 0.5, 1]
grids:
  - dataset=wave loss=mse,wbm
  - dataset=wave loss=mse,wbm noise=cauchy noise.where=train,test sigma=${sigmas}
profiles:
  cpu: {seeds: 2, sigmas: [0.1, 0.5]}
  smoke: {sigmas: [0.5]}
