name: mlp
_target_: wbm.models.MLP
kinds: [table, series, field, image]
width: 128
depth: 2
