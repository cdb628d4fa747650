# @package _global_
# One SLURM job array. Any other option of sbatch is under hydra.launcher.
defaults:
  - override /hydra/launcher: submitit_slurm

launcher:
  name: slurm
  partition: null  # null: the cluster's default
  account: null
  gpus: 1  # of each job
  threads: 2  # cores of each job
  memory_gb: 16
  minutes: 240  # a job that needs longer is requeued, and resumes
  requeues: 20  # after this many time-outs, its run has failed
  array_width: 64  # jobs at once
  max_jobs: 1000  # SLURM's default limit is 1,001; beyond it, a job takes several trainings

hydra:
  launcher:
    name: wbm
    submitit_folder: ${hydra.sweep.dir}/%j
    partition: ${launcher.partition}
    account: ${launcher.account}
    gres: ${if:${launcher.gpus},'gpu:${launcher.gpus}',null}
    cpus_per_task: ${launcher.threads}
    mem_gb: ${launcher.memory_gb}
    timeout_min: ${launcher.minutes}
    max_num_timeout: ${launcher.requeues}
    array_parallelism: ${launcher.array_width}
    signal_delay_s: 30  # a job only has to ask for its requeue: checkpoints are on a timer
    stderr_to_stdout: true
    additional_parameters:
      requeue: true  # not the default on every cluster
