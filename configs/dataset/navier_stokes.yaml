# @package _global_
preset: ${profile.navier_stokes}
dataset:
  name: navier_stokes
  label: Navier-Stokes
  metric: test_relative_l1
  _target_: wbm.data.pde.NavierStokes
  source: generated  # or published
  size: ${preset.size}
  train: ${preset.train}
  validation: ${preset.validation}
  test: ${preset.test}
  time: ${preset.time}
  resolution: ${preset.resolution}
  relative_loss: true
