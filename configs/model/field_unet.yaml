name: field_unet  # the model of `wbm fit` for fields
_target_: wbm.fitting.field.network.FieldNetwork
kinds: [field]
width: 16
