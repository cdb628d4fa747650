"""One step of gradient descent, and the same step replayed on a GPU."""

import torch
from torch import Tensor, nn

from wbm.objectives.base import Objective
from wbm.replay import Recording, is_replayable


class Descent:
    """Steps the optimizer on one batch, and adds the loss to ``loss_sum``.

    The optimizer's first group holds the model's weights, and gets the rate of each call.
    """

    def __init__(
        self,
        model: nn.Module,
        objective: Objective,
        optimizer: torch.optim.Optimizer,
        loss_sum: Tensor,
        bfloat16: bool,
    ) -> None:
        self.model, self.objective, self.optimizer = model, objective, optimizer
        self.loss_sum, self.bfloat16 = loss_sum, bfloat16

    def __call__(self, inputs: Tensor, targets: Tensor, rate: float | Tensor) -> None:
        self.optimizer.param_groups[0]["lr"] = rate
        self.optimizer.zero_grad()
        with torch.autocast(inputs.device.type, torch.bfloat16, enabled=self.bfloat16):
            loss = self.objective(self.model, inputs, targets)
        loss.backward()
        self.optimizer.step()
        self.loss_sum += loss.detach()  # read once per epoch, so that a step never waits for a GPU


class GpuDescent:
    """A ``Descent`` whose batches of ``batch_size`` are replayed, where that gives the same bits.

    The first such batch runs as usual, which loads the kernels and shows whether the step draws
    random numbers. If it draws none, the second is recorded. A ``batch_size`` of 0 replays nothing.
    """

    def __init__(self, descent: Descent, batch_size: int) -> None:
        self.descent = descent
        self.batch_size = batch_size
        self.rate = torch.zeros((), device=descent.loss_sum.device)
        self.batch: tuple[Tensor, Tensor] | None = None  # what the recording reads
        self.recording: Recording | None = None

    def __call__(self, inputs: Tensor, targets: Tensor, rate: float) -> None:
        self.rate.fill_(rate)
        with torch.cuda.device(self.rate.device):
            if not self._is_usual(inputs, targets):
                self.descent(inputs, targets, self.rate)
            elif self.batch is None:
                self._try_out(inputs, targets)
            else:
                self.batch[0].copy_(inputs)
                self.batch[1].copy_(targets)
                if self.recording:
                    self.recording.replay()
                else:
                    self._record(*self.batch)
        self.descent.optimizer.param_groups[0]["lr"] = rate  # as a checkpoint from a CPU has it

    def _is_usual(self, inputs: Tensor, targets: Tensor) -> bool:
        """A recording knows one mode and one shape. Copying another shape in might broadcast."""
        training = self.descent.model.training and self.descent.objective.training
        pairs = zip((inputs, targets), self.batch or (), strict=False)
        alike = all((new.shape, new.dtype) == (old.shape, old.dtype) for new, old in pairs)
        return training and alike and len(inputs) == self.batch_size

    def _is_replayable(self) -> bool:
        optimizer = self.descent.optimizer
        hooked = optimizer._optimizer_step_pre_hooks or optimizer._optimizer_step_post_hooks
        return not hooked and all(map(is_replayable, (self.descent.model, self.descent.objective)))

    def _try_out(self, inputs: Tensor, targets: Tensor) -> None:
        before = _random_state()
        self.descent(inputs, targets, self.rate)
        self.batch = inputs.clone(), targets.clone()
        # Asked only now, since a caller may add hooks or compile after making the trainer.
        if not (before.equal(_random_state()) and self._is_replayable()):
            self.batch_size = 0

    def _record(self, inputs: Tensor, targets: Tensor) -> None:
        # The fused optimizer can always be recorded, but asks to be told. No checkpoint may say so.
        groups = self.descent.optimizer.param_groups
        for group in groups:
            group["capturable"] = True
        try:
            self.recording = Recording(lambda: self.descent(inputs, targets, self.rate))
        finally:
            for group in groups:
                group["capturable"] = False


def _random_state() -> Tensor:
    return torch.cat([torch.get_rng_state(), torch.cuda.get_rng_state()])
