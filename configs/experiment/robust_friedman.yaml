description: Robust WBM against four losses on Friedman's table, under each kind of noise
common: dataset=friedman loss=mse,l1,huber,wbm,robust_wbm sigma=0.5
grids:
  - ${common} noise=none,gaussian,cauchy,multiplicative,correlated,quantize
  - ${common} noise=mispair noise.scope=set
profiles:
  cpu: {seeds: 5}
