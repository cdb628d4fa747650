name: l1
_target_: wbm.losses.L1Loss
relative: false
