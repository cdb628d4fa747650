# Minutes on two cores, and large enough to learn.
name: cpu
seeds: 3  # of an experiment that names no other count
cno: {levels: 2, width: 8, res_blocks: 1, neck_blocks: 1, lift_channels: 8}
wide_resnet: {depth: 10, width: 1, stride: 2}

default: {epochs: 30, batch_size: 32, learning_rate: 0.005, schedule: cosine}
wave: &field
  size: 32
  train: 256
  validation: 32
  test: 128
  epochs: 10
  batch_size: 8
  learning_rate: 0.01
  betas: [0.8, 0.95]  # Adam's usual memory is longer than the whole run
  weight_decay: 0.000001
  schedule: cosine
transport: *field
navier_stokes: {<<: *field, time: 0.5, resolution: 128}
ett: {look_back: 336, horizon: 96, stride: 1, epochs: 1, batch_size: 32, learning_rate: 0.001}
friedman: {train: 2048, epochs: 30, batch_size: 32, learning_rate: 0.01, schedule: cosine}
table: {epochs: 30, batch_size: 64, learning_rate: 0.005, schedule: cosine}
series: {epochs: 5, batch_size: 64, learning_rate: 0.003, schedule: cosine}
fields: *field
cifar:
  train: 5000
  test: 2000
  epochs: 10
  batch_size: 32
  learning_rate: 0.005
  schedule: cosine
  average: 0.95
  gradient_images: 128
