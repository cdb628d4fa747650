profile: cpu
dataset:
  name: wave
  _target_: wbm.data.pde.Wave
  source: generated
  size: 32
  train: 256
  validation: 32
  test: 128
  relative_loss: true
  base_loss:
    _target_: wbm.losses.MSELoss
model:
  name: cno
  _target_: wbm.models.CNO
  kinds:
  - field
  levels: 2
  width: 8
  res_blocks: 1
  neck_blocks: 1
  lift_channels: 8
  activation: alias_free
loss:
  name: robust_wbm
  _target_: wbm.losses.RobustWBMLoss
  cutoff: 3.0
  anchored: true
  squared: false
noise:
  where: train
  fraction: 0.3
  unit: sample
  redraw: false
  alpha: 1.0
  scope: group
  kinds:
    gaussian:
      _target_: wbm.noise.Gaussian
      sigma: 0.5
      fraction: 0.3
      unit: sample
sigma: 0.5
mixup: false
seed: 0
epochs: 10
batch_size: 8
learning_rate: 0.01
weight_decay: 1.0e-06
betas:
- 0.8
- 0.95
schedule: cosine
average: 0.0
precision: float32
gradient_images: 0
device: auto
compile: false
checkpoint_seconds: 60.0
picture: false
wandb:
  mode: disabled
  project: wbm
  entity: null
  group: robust_wave
