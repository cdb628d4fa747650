name: cvar
label: CVaR
colour: "#882255"
marker: "<"
_target_: wbm.losses.CVaRLoss
alpha: 0.5  # the share of the batch, worst first, that is averaged
base: ${dataset.base_loss}
relative: false
