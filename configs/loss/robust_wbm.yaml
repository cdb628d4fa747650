name: robust_wbm
label: Robust WBM
colour: "#009E73"
marker: "D"
_target_: wbm.losses.RobustWBMLoss
cutoff: 3.0  # in typical distances; a target farther from a prediction is outlying
anchored: true  # false, for the ablation: match freely, as WBM does
squared: false  # true, for the ablation: WBM's squared cost
discount: true  # false, for the ablation: every target keeps its full weight
gain: true  # scale the loss up as the error falls, as a likelihood is
