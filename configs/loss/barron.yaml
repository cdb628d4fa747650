name: barron
label: Barron
colour: "#8C6D31"
marker: ">"
_target_: wbm.losses.BarronLoss
