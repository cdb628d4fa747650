name: table_ensemble  # the model of `wbm fit`. It needs dataset=table
_target_: wbm.fitting.table.network.TableEnsemble
kinds: [table]
width: 96
depth: 3
