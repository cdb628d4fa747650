# @package _global_
defaults:
  - override /model: mlp

preset: ${profile.friedman}
dataset:
  name: oscillator
  label: Oscillator
  _target_: wbm.data.oscillator.Oscillator
  train: ${preset.train}
  validation: 512
  test: 2048
  readings: 16
