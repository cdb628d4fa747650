name: mse
label: MSE
colour: "#D55E00"
marker: "s"
_target_: wbm.losses.MSELoss
relative: ${dataset.relative_loss}
