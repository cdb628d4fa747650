# @package _global_
defaults:
  - override /model: table_ensemble

preset: ${profile.table}
optimizer: soap
dataset:
  name: table
  _target_: wbm.files.sources.TableFile
  path: ???  # CSV, TSV, Parquet or xlsx
  target: ???  # a column, or a list of them
  input: []  # empty: all other columns
  drop: []
  categorical: []
  group: null
  missing: []
  decimal: null  # point or comma
  dates: null  # day-first or month-first
  encoding: null
wandb:
  mode: disabled  # your data stays here until you set wandb.mode
