name: cross_entropy
_target_: wbm.losses.CrossEntropyLoss
smoothing: ${if:${mixup},0.0,0.001}
