# @package _global_
defaults:
  - override /model: tsmixer

preset: ${profile.ett}
dataset:
  name: etth2
  label: ETTh2
  _target_: wbm.data.ett.ETT
  station: ETTh2
  look_back: ${preset.look_back}
  horizon: ${preset.horizon}
  stride: ${preset.stride}
  verify: true
