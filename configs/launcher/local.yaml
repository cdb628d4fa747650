# @package _global_
# Worker processes on this machine, each of which trains one run after another.
defaults:
  - override /hydra/launcher: joblib

launcher:
  name: local
  workers: -1  # -1: one for each core
  threads: 1  # of each worker

hydra:
  launcher:
    n_jobs: ${launcher.workers}
    batch_size: 1
