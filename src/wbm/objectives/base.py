"""The interface between the training loop and what it minimizes."""

from torch import Tensor, nn

from wbm.replay import replayable


class Objective(nn.Module):
    """Maps ``(model, inputs, targets)`` to a scalar, and never steps an optimizer.

    Its own parameters are trained with the model's, and its ``state_dict`` is checkpointed.
    Random draws come from torch's global generator, which the loop seeds at each step.
    """

    def forward(self, model: nn.Module, inputs: Tensor, targets: Tensor) -> Tensor:
        raise NotImplementedError


@replayable
class Supervised(Objective):
    """``loss(model(inputs), targets)``."""

    def __init__(self, loss: nn.Module) -> None:
        super().__init__()
        self.loss = loss

    def forward(self, model: nn.Module, inputs: Tensor, targets: Tensor) -> Tensor:
        # Under autocast the model may answer in bfloat16; losses work at the targets' precision.
        return self.loss(model(inputs).to(targets.dtype), targets)
