description: Figures 21 and 22. Training time by batch size and by the size of the target
epochs: 100
batches: [5, 10, 20, 40, 80]
sizes: [16, 32, 48, 64]
common: loss=wbm,chi_square_doro noise=gaussian sigma=0.5 epochs=${epochs}
grids:
  - ${common} dataset=navier_stokes batch_size=${batches}
  - ${common} dataset=wave dataset.size=${sizes}
profiles:
  cpu: {epochs: 3, batches: [8, 32, 80], sizes: [16, 32, 48]}
  smoke: {epochs: 1, batches: [8, 16], sizes: [8, 16]}
