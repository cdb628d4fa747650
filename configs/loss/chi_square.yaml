name: chi_square
label: χ²-DRO
colour: "#000000"
marker: ">"
_target_: wbm.losses.ChiSquareLoss
rho: 0.5  # radius of the chi-square ball; 0 is the plain mean
base: ${dataset.base_loss}
relative: false
