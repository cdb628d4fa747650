name: cvar_doro
label: CVaR-DORO
colour: "#44AA99"
marker: "p"
_target_: wbm.losses.CVaRLoss
alpha: 0.5  # the share of the batch, worst first, that is averaged
epsilon: 0.2  # the share of the batch, worst first, that is dropped as outliers
base: ${dataset.base_loss}
relative: false
