# @package _global_
preset: ${profile.transport}
dataset:
  name: transport
  label: Discontinuous transport
  metric: test_relative_l1
  _target_: wbm.data.pde.Transport
  source: generated  # or published
  size: ${preset.size}
  train: ${preset.train}
  validation: ${preset.validation}
  test: ${preset.test}
  relative_loss: true
