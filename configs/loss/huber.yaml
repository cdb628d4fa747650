name: huber
label: Huber
colour: "#56B4E9"
marker: "v"
_target_: wbm.losses.HuberLoss
delta: auto  # twice the batch's median absolute residual; or a number
relative: false
