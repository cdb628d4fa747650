# @package _global_
defaults:
  - override /model: mlp

preset: ${profile.table}
dataset:
  name: table
  _target_: wbm.files.sources.TableFile
  path: ???  # CSV, TSV, Parquet or xlsx
  target: ???  # a column, or a list of them
  drop: []
  categorical: []
  group: null
  missing: []
  decimal: null  # point or comma
  encoding: null
wandb:
  mode: disabled  # your data stays here until you set wandb.mode
