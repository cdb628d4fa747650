description: Other readings of the paper, and the two-by-two of matching and relative scaling
common: dataset=navier_stokes,wave noise=cauchy,gaussian sigma=0.5
grids:
  - ${common} loss=mse,wbm loss.relative=true,false
  - ${common} loss=mse,wbm noise.redraw=true
  - ${common} loss=mse,wbm noise.unit=entry
  - ${common} loss=wbm loss.entropy=0.05
profiles:
  cpu: &one {common: dataset=navier_stokes noise=cauchy sigma=0.5}
  smoke: *one
