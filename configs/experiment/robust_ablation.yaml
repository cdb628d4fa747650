description: Robust WBM with its cost alone, its anchor alone, both and neither (WBM)
table_seeds: ${profile.seeds}
noises: noise=none,cauchy,mispair sigma=0.5 noise.kinds.mispair.fraction=0.75
table: dataset=friedman seed=range(${table_seeds})
grids:
  - dataset=wave ${noises} loss=wbm,robust_wbm
  - dataset=wave ${noises} loss=robust_wbm loss.anchored=false
  - dataset=wave ${noises} loss=robust_wbm loss.squared=true
  - ${table} ${noises} loss=wbm,robust_wbm
  - ${table} ${noises} loss=robust_wbm loss.anchored=false
  - ${table} ${noises} loss=robust_wbm loss.squared=true
profiles:
  cpu: {table_seeds: 5}
