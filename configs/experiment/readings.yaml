description: Other readings of the paper, and the two-by-two of matching and relative scaling
data: navier_stokes,wave
noises: cauchy,gaussian
common: dataset=${data} noise=${noises} sigma=0.5
grids:
  - ${common} loss=mse,wbm loss.relative=true,false
  - ${common} loss=mse,wbm noise.redraw=true
  - ${common} loss=mse,wbm noise.unit=entry
  - ${common} loss=wbm loss.entropy=0.05
  - dataset=${data} loss=mse
profiles:
  cpu: {seeds: 5, data: navier_stokes, noises: cauchy}
  smoke: {data: navier_stokes, noises: cauchy}
