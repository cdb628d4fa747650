name: huber
_target_: wbm.losses.HuberLoss
delta: 1.0
relative: false
