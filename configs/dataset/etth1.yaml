# @package _global_
defaults:
  - override /model: tsmixer

preset: ${profile.ett}
dataset:
  name: etth1
  label: ETTh1
  _target_: wbm.data.ett.ETT
  station: ETTh1
  look_back: ${preset.look_back}
  horizon: ${preset.horizon}
  stride: ${preset.stride}
  verify: true
