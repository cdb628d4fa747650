# @package _global_
preset: ${profile.wave}
dataset:
  name: wave
  label: Wave
  metric: test_relative_l1
  _target_: wbm.data.pde.Wave
  source: generated  # or published
  size: ${preset.size}
  train: ${preset.train}
  validation: ${preset.validation}
  test: ${preset.test}
  relative_loss: true
