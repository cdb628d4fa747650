description: Robust WBM without its discounts, its gain or its anchor, and with a squared error
data: dataset=oscillator loss=robust_wbm sigma=0.5
noises: noise=none,cauchy,shift,mispair noise.kinds.shift.sigma=1 noise.kinds.mispair.fraction=0.75
grids:
  - ${data} ${noises}
  - ${data} ${noises} loss.discount=false
  - ${data} ${noises} loss.gain=false
  - ${data} ${noises} loss.anchored=false
  - ${data} ${noises} loss.squared=true
profiles:
  cpu: {seeds: 5}
