description: Robust WBM against four losses on the wave equation, under each kind of noise
common: dataset=wave loss=mse,l1,huber,wbm,robust_wbm sigma=0.5
grids:
  - ${common} noise=none,gaussian,cauchy,multiplicative,correlated,quantize
  - ${common} noise=mispair noise.scope=set
  - ${common} noise=mispair noise.fraction=0.75
  - ${common} noise=[cauchy,mispair] noise.kinds.mispair.fraction=0.75
profiles:
  cpu: {seeds: 5}
