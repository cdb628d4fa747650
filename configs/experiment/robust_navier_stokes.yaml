description: The confirmation of robust WBM on Navier-Stokes, with its defaults unchanged
common: dataset=navier_stokes loss=mse,l1,huber,wbm,robust_wbm sigma=0.5
grids:
  - ${common} noise=none,gaussian,cauchy
  - ${common} noise=mispair noise.fraction=0.75
  - ${common} noise=[cauchy,mispair] noise.kinds.mispair.fraction=0.75
