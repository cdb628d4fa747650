name: gradient_penalty
label: WDRO
colour: "#332288"
marker: "o"
_target_: wbm.objectives.GradientPenalty
weight: 0.004
form: squared  # as in Kwon et al.'s code; norm is the form of their theorem
order: 2.0  # of the Wasserstein distance, for form=norm
include_targets: false
base: ${dataset.base_loss}
