description: The confirmation of robust WBM on Navier-Stokes, with its defaults unchanged
data: dataset=navier_stokes sigma=0.5
all: loss=mse,l1,huber,student_t,barron,wbm,robust_wbm
hits: noise=gaussian,cauchy,correlated,shift,mispair noise.scope=set noise.kinds.shift.sigma=1
grids:
  - ${data} loss=l1,robust_wbm hard=zeros35,zeros80,rare
  - ${data} ${all} noise=none
  - ${data} ${all} ${hits}
  - ${data} loss=mse,l1 oracle=true ${hits}
  - ${data} loss=l1,wbm,robust_wbm noise=mispair noise.fraction=0.75,1
profiles:
  cpu: {seeds: 5}
