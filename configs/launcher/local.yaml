# @package _global_
# Worker processes on this machine, each of which trains one run after another.
launcher:
  name: local
  runs_per_gpu: 1  # workers that share a card
  workers: -1  # at most. -1: runs_per_gpu for each GPU or, without GPUs, one for each core
  threads: 1  # of each worker
