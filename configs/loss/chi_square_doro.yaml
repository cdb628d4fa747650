name: chi_square_doro
label: χ²-DORO
colour: "#999933"
marker: "P"
_target_: wbm.losses.ChiSquareLoss
rho: 0.5  # radius of the chi-square ball; 0 is the plain mean
epsilon: 0.2  # the share of the batch, worst first, that is dropped as outliers
base: ${dataset.base_loss}
relative: false
