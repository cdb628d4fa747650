# @package _global_
defaults:
  - override /model: forecaster

preset: ${profile.series}
dataset:
  name: series
  _target_: wbm.files.sources.SeriesFile
  path: ???  # CSV, TSV, Parquet or xlsx
  target: ???  # a column, or a list of them
  input: []  # empty: all other numeric columns
  drop: []
  time: ???
  series: null  # the column that tells the series of a long table apart
  horizon: ???
  look_back: null
  missing: []
  dates: null  # day-first or month-first
  decimal: null  # point or comma
  encoding: null
wandb:
  mode: disabled  # your data stays here until you set wandb.mode
