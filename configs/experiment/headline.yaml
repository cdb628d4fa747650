description: Figure 6 at one noise level, with few enough runs for profile=paper on a small budget
common: dataset=navier_stokes sigma=0.5
grids:
  - ${common} loss=mse,wbm noise=cauchy seed=range(13)
  - ${common} loss=robust_wbm noise=cauchy seed=range(3)
  - ${common} loss=mse seed=range(3)
