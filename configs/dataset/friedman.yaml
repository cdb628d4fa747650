# @package _global_
defaults:
  - override /model: mlp

preset: ${profile.friedman}
dataset:
  name: friedman
  _target_: wbm.data.friedman.Friedman
  train: ${preset.train}
  validation: 512
  test: 2048
  relative_loss: false
  base_loss:
    _target_: wbm.losses.MSELoss
