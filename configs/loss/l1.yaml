name: l1
label: L1
colour: "#E69F00"
marker: "^"
_target_: wbm.losses.L1Loss
relative: false
