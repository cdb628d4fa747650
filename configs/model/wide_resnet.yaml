name: wide_resnet
_target_: wbm.models.WideResNet
kinds: [image]
depth: ${profile.wide_resnet.depth}
width: ${profile.wide_resnet.width}
stride: ${profile.wide_resnet.stride}
