# Seconds. Every code path, for tests. Its numbers mean nothing.
name: smoke
seeds: 1  # of an experiment that names no other count
cno: {levels: 1, width: 8, res_blocks: 1, neck_blocks: 1, lift_channels: 8}
wide_resnet: {depth: 10, width: 1, stride: 2}

default: {epochs: 2, batch_size: 16, learning_rate: 0.01}
wave: &field
  size: 16
  train: 32
  validation: 8
  test: 8
  epochs: 3
  batch_size: 8
  learning_rate: 0.01
transport: *field
navier_stokes: {<<: *field, time: 0.1, resolution: 32}
ett: {look_back: 48, horizon: 12, stride: 64, epochs: 3, batch_size: 16, learning_rate: 0.01}
friedman: {train: 128, epochs: 3, batch_size: 16, learning_rate: 0.01}
table: {epochs: 2, batch_size: 32, learning_rate: 0.01}
series: {epochs: 8, batch_size: 64, learning_rate: 0.01}
fields: *field
cifar:
  train: 32
  test: 16
  epochs: 3
  batch_size: 16
  learning_rate: 0.005
  average: 0.5
  gradient_images: 8
