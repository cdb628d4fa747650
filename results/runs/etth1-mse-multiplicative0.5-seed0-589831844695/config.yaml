profile: cpu
dataset:
  name: etth1
  _target_: wbm.data.ett.ETT
  station: ETTh1
  look_back: 336
  horizon: 96
  stride: 1
  verify: true
  relative_loss: false
  base_loss:
    _target_: wbm.losses.MSELoss
model:
  name: tsmixer
  _target_: wbm.models.TSMixer
  kinds:
  - series
  blocks: 2
  hidden: 64
  dropout: 0.9
loss:
  name: mse
  _target_: wbm.losses.MSELoss
  relative: false
noise:
  where: train
  fraction: 0.3
  unit: sample
  redraw: false
  alpha: 1.0
  scope: group
  kinds:
    multiplicative:
      _target_: wbm.noise.Multiplicative
      sigma: 0.5
      fraction: 0.3
      unit: sample
sigma: 0.5
mixup: false
seed: 0
epochs: 1
batch_size: 32
learning_rate: 0.001
weight_decay: 0.0
betas:
- 0.9
- 0.999
schedule: constant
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
  group: robust_etth1
