description: A first result, for `make run`. Three losses on Navier-Stokes with spikes in the targets
seeds: 1
grids:
  - dataset=navier_stokes loss=mse,wbm,robust_wbm noise=cauchy sigma=0.5
