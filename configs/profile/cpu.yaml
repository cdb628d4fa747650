# Under a minute a run on one core, and learning well enough for noise to matter.
name: cpu
seeds: 3  # of an experiment that names no other count
cno: {levels: 2, width: 16, res_blocks: 0, neck_blocks: 3, lift_channels: 8, centred: true}
wide_resnet: {depth: 10, width: 1, stride: 2}

default: {epochs: 30, batch_size: 32, learning_rate: 0.005, schedule: cosine}
transport: &field
  size: 32
  train: 256
  validation: 32
  test: 128
  epochs: 25
  batch_size: 8
  learning_rate: 0.005
  betas: [0.9, 0.99]  # Adam's usual memory is longer than the whole run
  weight_decay: 0.000001
  schedule: cosine
wave: {<<: *field, epochs: 45}
navier_stokes: {<<: *field, time: 1.0, resolution: 128, periodic: true}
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
fields:  # likewise
  epochs: null
  batch_size: null
  learning_rate: 0.008
  weight_decay: 0.1
  betas: [0.9, 0.99]
  schedule: restart
  average: 0.9
series:  # likewise
  epochs: null
  batch_size: null
  learning_rate: 0.01
  weight_decay: 0.1
  betas: [0.9, 0.99]
  schedule: cosine
cifar:
  train: 5000
  test: 2000
  epochs: 10
  batch_size: 32
  learning_rate: 0.005
  schedule: cosine
  average: 0.95
  gradient_images: 128
