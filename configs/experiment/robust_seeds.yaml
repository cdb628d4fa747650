description: Whether robust WBM ever locks onto a wrong model
seeds: 20
grids:
  - dataset=wave loss=robust_wbm noise=none,mispair noise.fraction=0.75
profiles:
  smoke: {seeds: 2}
