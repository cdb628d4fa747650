"""The networks: CNO for fields, TSMixer for series, a wide ResNet for images, an MLP for tables."""

from wbm.models.activation import AliasFreeActivation
from wbm.models.cno import CNO
from wbm.models.mlp import MLP
from wbm.models.tsmixer import TSMixer
from wbm.models.wide_resnet import WideResNet

__all__ = ["CNO", "MLP", "AliasFreeActivation", "TSMixer", "WideResNet"]
