name: cno
_target_: wbm.models.CNO
kinds: [field]
levels: ${profile.cno.levels}
width: ${profile.cno.width}
res_blocks: ${profile.cno.res_blocks}
neck_blocks: ${profile.cno.neck_blocks}
lift_channels: ${profile.cno.lift_channels}
centred: ${oc.select:profile.cno.centred,false}  # on the median training target
periodic: ${oc.select:preset.periodic,false}  # convolutions wrap around the edges
activation: alias_free  # or plain
