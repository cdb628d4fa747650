# @package _global_
defaults:
  - override /model: wide_resnet
  - override /loss: cross_entropy

preset: ${profile.cifar}
weight_decay: ${if:${mixup},0.002,0.02}
dataset:
  name: cifar10
  label: CIFAR-10
  metric: test_accuracy
  _target_: wbm.data.cifar.CIFAR
  classes: 10
  train: ${preset.train}
  validation: 0
  test: ${preset.test}
  base_loss:
    _target_: wbm.losses.CrossEntropyLoss
    smoothing: ${if:${mixup},0.0,0.001}
