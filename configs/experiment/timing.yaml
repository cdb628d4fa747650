description: Table 1, and Figures 21 and 22. Training time by loss, batch size and size of the target
epochs: 100
batches: [5, 10, 20, 40, 80]
sizes: [16, 32, 48, 64]
common: noise=gaussian sigma=0.5 epochs=${epochs}
grids:
  - ${common} dataset=navier_stokes loss=mse,wbm,wdrl,cvar,chi_square,chi_square_doro
  - ${common} dataset=navier_stokes loss=wbm,chi_square_doro batch_size=${batches}
  - ${common} dataset=wave loss=wbm,chi_square_doro dataset.size=${sizes}
profiles:
  cpu: {seeds: 8, epochs: 5, batches: [8, 32, 80], sizes: [16, 32, 48]}
  smoke: {epochs: 1, batches: [8, 16], sizes: [8, 16]}
