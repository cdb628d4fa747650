# @package _global_
defaults:
  - override /model: mlp

preset: ${profile.friedman}
dataset:
  name: friedman
  label: Friedman
  _target_: wbm.data.friedman.Friedman
  train: ${preset.train}
  validation: 512
  test: 2048
