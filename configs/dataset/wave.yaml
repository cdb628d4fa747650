# @package _global_
preset: ${profile.wave}
dataset:
  name: wave
  _target_: wbm.data.pde.Wave
  source: generated  # or published
  size: ${preset.size}
  train: ${preset.train}
  validation: ${preset.validation}
  test: ${preset.test}
  relative_loss: true
  base_loss:
    _target_: wbm.losses.MSELoss
