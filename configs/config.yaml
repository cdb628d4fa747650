# wbm.runs.config checks the types and ranges; docs/configuration.md explains each key.
defaults:
  - _self_
  - profile: cpu
  - model: cno
  - loss: robust_wbm
  - dataset: navier_stokes  # after model and loss, so that it can choose them
  - noise: none
  - experiment: null  # a named sweep
  - launcher: null  # of a sweep: local, unless slurm is chosen
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0
sigma: 0.5
noise:
  where: train  # train: training and validation targets. test: test inputs
  fraction: 0.3
  unit: sample  # or entry
  redraw: false  # draw the training noise anew at each step
  alpha: 1.0  # of correlated
  scope: group  # of mispair; or set
  kinds: {}
mixup: false
oracle: false  # train only on the samples that the noise left alone
hard: null  # targets that are hard but right, such as rare or zeros80

dataset:  # what a data set's file may leave out
  metric: test_mae  # its usual test error
  relative_loss: false  # whether MSE and WBM divide by the targets' mean square
  base_loss:  # of the DRO losses and the gradient penalty
    _target_: wbm.losses.MSELoss

preset: ${profile.default}  # the data set's section of the profile
optimizer: adamw  # or muon, or soap
epochs: ${preset.epochs}
batch_size: ${preset.batch_size}
learning_rate: ${preset.learning_rate}
weight_decay: ${oc.select:preset.weight_decay,0}
betas: ${oc.select:preset.betas,[0.9,0.999]}
schedule: ${oc.select:preset.schedule,constant}
average: ${oc.select:preset.average,0}
precision: ${oc.select:preset.precision,float32}
gradient_images: ${oc.select:preset.gradient_images,0}

device: auto
compile: false
tf32: true  # these three apply to a GPU
deterministic: true
cuda_graphs: true
data_dir: ${oc.env:WBM_DATA_DIR,data}
cache_dir: ${oc.env:WBM_CACHE_DIR,cache}
runs_dir: runs
checkpoint_seconds: 60
picture: true
wandb:
  mode: auto
  project: wbm
  entity: null
  group: null  # in a sweep, the experiment
force: false  # train again, although there is a result
add_loss: null  # more losses for an experiment
dry_run: false  # sum up what a sweep would train, and its cost

hydra:
  run:
    dir: .
  sweep:
    subdir: .
  output_subdir: null
