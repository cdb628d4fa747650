name: mse
_target_: wbm.losses.MSELoss
relative: ${dataset.relative_loss}
