name: wbm
label: WBM
colour: "#0072B2"
marker: "o"
_target_: wbm.losses.WBMLoss
relative: ${dataset.relative_loss}
entropy: 0.0  # above zero: Sinkhorn, regularized by this share of the median cost
