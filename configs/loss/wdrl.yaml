name: wdrl
label: WDRL
colour: "#CC79A7"
marker: "X"
_target_: wbm.objectives.WDRL
delta: 0.001  # the adversary's budget: mean squared shift of an input entry, plus of a target entry
steps: 3  # of ascent per batch
learning_rate: 0.05  # of log(lambda)
base:
  _target_: wbm.losses.L1Loss
