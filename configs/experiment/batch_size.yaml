description: Figure 20. The error by batch size, at equal epochs and at equal steps
sizes: [5, 10, 20, 40, 80, 125, 250]
ends: [5, 80]  # of the claim. Their clean runs show whether they can learn
# With these epochs, a larger batch takes as many steps as the smallest.
middle: batch_size=20 epochs=385
large: batch_size=80 epochs=1250
noisy: dataset=navier_stokes noise=gaussian sigma=1
grids:
  - ${noisy} loss=mse,wbm batch_size=${sizes}
  - ${noisy} loss=wbm ${middle}
  - ${noisy} loss=wbm ${large}
  - dataset=navier_stokes loss=mse batch_size=${ends}
  - dataset=navier_stokes loss=mse ${large}
profiles:
  cpu:
    seeds: 5
    sizes: [8, 32, 80]
    ends: [8, 80]
    middle: batch_size=32 epochs=100
    large: batch_size=80 epochs=200
  smoke:
    sizes: [8, 16, 32]
    ends: [8, 32]
    middle: batch_size=16 epochs=6
    large: batch_size=32 epochs=12
