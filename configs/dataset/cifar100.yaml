# @package _global_
defaults:
  - override /model: wide_resnet
  - override /loss: cross_entropy

preset: ${profile.cifar}
weight_decay: ${if:${mixup},0.002,0.02}
dataset:
  name: cifar100
  label: CIFAR-100
  metric: test_accuracy
  _target_: wbm.data.cifar.CIFAR
  classes: 100
  train: ${preset.train}
  validation: 0
  test: ${preset.test}
  base_loss:
    _target_: wbm.losses.CrossEntropyLoss
    smoothing: ${if:${mixup},0.0,0.001}
