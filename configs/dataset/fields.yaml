# @package _global_
defaults:
  - override /model: field_unet

preset: ${profile.fields}
optimizer: muon
dataset:
  name: fields
  _target_: wbm.files.sources.FieldFile
  path: ???  # NPZ, HDF5 or MATLAB
  input: ???  # a key, or a list of them
  target: ???
  group: null
  missing: []
  axes: null  # such as nxyc, as --axes of `wbm fit`
wandb:
  mode: disabled  # your data stays here until you set wandb.mode
