description: Figure 24. Navier-Stokes with correlated noise on the training targets
alphas: [0, 0.25, 1, 4]
grids:
  - dataset=navier_stokes loss=mse,wbm,l1,robust_wbm noise=correlated sigma=0.5 noise.alpha=${alphas}
  - dataset=navier_stokes loss=mse
profiles:
  cpu: {seeds: 5, alphas: [0, 1, 4]}
  smoke: {alphas: [0, 4]}
