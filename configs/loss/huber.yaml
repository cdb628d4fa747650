name: huber
label: Huber
colour: "#56B4E9"
marker: "v"
_target_: wbm.losses.HuberLoss
delta: 1.0
relative: false
