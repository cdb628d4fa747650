import numpy as np
import pytest
import torch
from torch import nn

from wbm.data.base import Split
from wbm.losses import MSELoss
from wbm.models import TSMixer
from wbm.objectives import Supervised
from wbm.seeding import seeded, stream
from wbm.training import Diverged, Recipe, Trainer, predict, score
from wbm.training.batches import batch_order


def line_fit(recipe, targets=None):
    inputs, errors = torch.randn(2, 64, 1, generator=stream(0))
    with seeded(0, "weights"):
        model = nn.Linear(1, 1)
    data = Split(inputs, 2 * inputs - 1 + errors if targets is None else targets)
    return Trainer(model, Supervised(MSELoss()), data, recipe)


def test_reaches_the_least_squares_line():
    trainer = line_fit(Recipe(200, 64, learning_rate=0.2, schedule="cosine"))
    trainer.fit()
    expected = np.polyfit(trainer.data.inputs[:, 0], trainer.data.targets[:, 0], 1)
    assert [p.item() for p in trainer.model.parameters()] == pytest.approx(expected, abs=1e-3)
    assert [row["epoch"] for row in trainer.history] == list(range(1, 201))


def test_the_scored_weights_are_the_decaying_mean_of_the_steps():
    trainer = line_fit(Recipe(2, 16, learning_rate=0.1, average=0.8))
    slopes = [trainer.model.weight.item() for _ in trainer.steps()]
    expected = np.average(slopes, weights=0.8 ** np.arange(len(slopes))[::-1])
    assert trainer.scored_model.weight.item() == pytest.approx(expected, abs=1e-6)


def test_a_loss_that_is_not_finite_ends_training():
    with pytest.raises(Diverged, match="epoch 1"):
        line_fit(Recipe(3, 16), torch.full((64, 1), 1e30)).fit()


@pytest.mark.parametrize("count", [2, 17, 33, 64])
def test_an_epoch_visits_each_sample_once_and_leaves_none_alone(count):
    order, sizes = batch_order(count, 16, stream(count))
    assert sorted(order.tolist()) == list(range(count))
    assert sum(sizes) == count and 2 <= min(sizes) <= max(sizes) <= 17


@pytest.mark.parametrize("seed", range(10))
def test_no_group_is_cut(seed):
    groups = torch.randint(20, (70,), generator=stream(seed))
    order, sizes = batch_order(70, 8, stream(seed, "order"), groups)
    assert sorted(order.tolist()) == list(range(70)) and min(sizes) >= 2
    assert sum(len(groups[batch].unique()) for batch in order.split(sizes)) == len(groups.unique())


def test_scores_worked_out_on_paper():
    target = torch.tensor([[1.0, 3.0], [-4.0, 4.0], [2.0, 2.0]])
    errors = torch.tensor([[1.0, -1.0], [0.0, 2.0], [4.0, 0.0]])
    expected = {"mae": 8 / 6, "mse": 22 / 6, "relative_l1": 50, "median_relative_l1": 50}
    assert score(target + errors, target) == pytest.approx(expected)
    assert score(target[:2], torch.tensor([[0.0, 1.0], [1.0, 0.0]]), True) == {"accuracy": 50}


@pytest.mark.parametrize("size", [1, 7, 64])
def test_no_score_depends_on_the_evaluation_batch(size):
    inputs, targets = torch.randn(2, 50, 8, 3, generator=stream(0))
    model = TSMixer(3, 8, 8)
    whole = score(predict(model, inputs, 50), targets)
    assert score(predict(model.train(), inputs, size), targets) == pytest.approx(whole, rel=1e-6)


def test_complex_weights_are_trained_and_averaged():
    class Turn(nn.Module):
        def __init__(self):
            super().__init__()
            self.factor = nn.Parameter(torch.ones((), dtype=torch.cfloat))

        def forward(self, x):
            return torch.view_as_real(self.factor * torch.view_as_complex(x))

    x = torch.randn(64, 2, generator=stream(0))
    data = Split(x, torch.view_as_real(2j * torch.view_as_complex(x)))
    recipe = Recipe(50, 16, learning_rate=0.2, schedule="cosine", average=0.5)
    trainer = Trainer(Turn(), Supervised(MSELoss()), data, recipe)
    trainer.fit()
    assert trainer.scored_model.factor.item() == pytest.approx(2j, abs=1e-2)
