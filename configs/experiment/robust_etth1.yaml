description: Robust WBM against four losses on ETTh1, under each kind of noise
common: dataset=etth1 loss=mse,l1,huber,wbm,robust_wbm sigma=0.5
grids:
  - ${common} noise=none,gaussian,cauchy,multiplicative,correlated,quantize
  - ${common} noise=mispair noise.scope=set
profiles:
  cpu: {seeds: 5}
