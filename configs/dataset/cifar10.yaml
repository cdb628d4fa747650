# @package _global_
defaults:
  - override /model: wide_resnet
  - override /loss: cross_entropy

preset: ${profile.cifar}
weight_decay: ${if:${mixup},0.002,0.02}
dataset:
  name: cifar10
  _target_: wbm.data.cifar.CIFAR
  classes: 10
  train: ${preset.train}
  validation: 0
  test: ${preset.test}
  relative_loss: false
  base_loss:
    _target_: wbm.losses.CrossEntropyLoss
    smoothing: ${if:${mixup},0.0,0.001}
