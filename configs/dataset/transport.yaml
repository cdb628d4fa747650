# @package _global_
preset: ${profile.transport}
dataset:
  name: transport
  _target_: wbm.data.pde.Transport
  source: generated  # or published
  size: ${preset.size}
  train: ${preset.train}
  validation: ${preset.validation}
  test: ${preset.test}
  relative_loss: true
  base_loss:
    _target_: wbm.losses.MSELoss
