name: forecaster  # the model of `wbm fit`. It needs dataset=series
_target_: wbm.fitting.series.network.Forecaster
kinds: [series]
width: 64
step_width: 24
