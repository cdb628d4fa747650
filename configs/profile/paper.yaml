# The sizes of the papers. For a GPU.
name: paper
seeds: 13  # of an experiment that names no other count
cno: {levels: 3, width: 32, res_blocks: 4, neck_blocks: 6, lift_channels: 64}
wide_resnet: {depth: 28, width: 2, stride: 1}

default: {epochs: 100, batch_size: 32, learning_rate: 0.001, schedule: cosine}
wave: &field
  size: 64
  train: 512
  validation: 128
  test: 256
  epochs: 100
  batch_size: 10
  learning_rate: 0.001
  weight_decay: 0.000001
  schedule: step
transport: {<<: *field, validation: 256}
navier_stokes: {<<: *field, train: 250, test: 128, time: 1.0, resolution: 128}
ett: {look_back: 336, horizon: 96, stride: 1, epochs: 1, batch_size: 32, learning_rate: 0.001}
friedman: {train: 2048, epochs: 30, batch_size: 32, learning_rate: 0.01, schedule: cosine}
table:  # the recipe of `wbm fit`, which takes the epochs and the batch size from the table
  epochs: null
  batch_size: null
  learning_rate: 0.02
  weight_decay: 0.05
  betas: [0.9, 0.99]
  schedule: cosine
  average: 0.95
series:  # likewise
  epochs: null
  batch_size: null
  learning_rate: 0.01
  weight_decay: 0.1
  betas: [0.9, 0.99]
  schedule: cosine
fields:  # likewise
  epochs: null
  batch_size: null
  learning_rate: 0.008
  weight_decay: 0.1
  betas: [0.9, 0.99]
  schedule: restart
  average: 0.9
cifar:
  train: 50000
  test: 10000
  epochs: ${epochs_for:6553600,${dataset.train}}  # 100 * 2^16 images
  batch_size: 64
  learning_rate: 0.002
  average: 0.999
  gradient_images: 10000
