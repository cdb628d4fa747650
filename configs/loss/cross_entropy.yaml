name: cross_entropy
label: ERM
colour: "#555555"
marker: "s"
_target_: wbm.losses.CrossEntropyLoss
smoothing: ${if:${mixup},0.0,0.001}
