name: tsmixer
_target_: wbm.models.TSMixer
kinds: [series]
blocks: 2
hidden: 64
dropout: 0.9
