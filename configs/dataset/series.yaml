# @package _global_
defaults:
  - override /model: tsmixer

preset: ${profile.series}
dataset:
  name: series
  _target_: wbm.files.sources.SeriesFile
  path: ???  # CSV, TSV, Parquet or xlsx
  target: ???  # the columns that are read and forecast
  time: ???
  horizon: ???
  look_back: null
  missing: []
  dates: null  # day-first or month-first
  decimal: null  # point or comma
  encoding: null
wandb:
  mode: disabled  # your data stays here until you set wandb.mode
