description: Figure 20. The error by batch size, at a fixed number of epochs
sizes: [5, 10, 20, 40, 80, 125, 250]
grids:
  - dataset=navier_stokes loss=mse,wbm noise=gaussian sigma=1 batch_size=${sizes}
profiles:
  cpu: {sizes: [16, 40, 80]}
  smoke: {sizes: [8, 16]}
