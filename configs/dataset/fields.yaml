# @package _global_
preset: ${profile.fields}
dataset:
  name: fields
  _target_: wbm.files.sources.FieldFile
  path: ???  # NPZ or HDF5
  input: ???  # a key, or a list of them
  target: ???
  group: null
  missing: []
wandb:
  mode: disabled  # your data stays here until you set wandb.mode
