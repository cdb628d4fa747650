"""One epoch of TSMixer on ETTh1 and its evaluation, against a plain version of both."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch.utils.data import DataLoader, TensorDataset

from benchmarks.measure import Settings, table, time_in_turn
from benchmarks.plain_tsmixer import PlainTSMixer
from wbm.data.base import Dataset, Folders
from wbm.data.ett import ETT
from wbm.losses import MSELoss
from wbm.models import TSMixer
from wbm.objectives.base import Supervised
from wbm.seeding import seeded
from wbm.training.loop import Recipe, Trainer
from wbm.training.metrics import predict

BATCH = 32


def _sizes(data: Dataset) -> tuple[int, int, int]:
    _, look_back, channels = data.train.inputs.shape
    return channels, look_back, data.train.targets.shape[1]


def ours(data: Dataset) -> float:
    model = TSMixer(*_sizes(data))
    Trainer(model, Supervised(MSELoss()), data.train, Recipe(1, BATCH)).fit()
    return F.l1_loss(predict(model, data.test.inputs), data.test.targets).item()


def plain(data: Dataset) -> float:
    model = PlainTSMixer(*_sizes(data))
    optimizer = torch.optim.Adam(model.parameters())
    train = DataLoader(TensorDataset(data.train.inputs, data.train.targets), BATCH, shuffle=True)
    for inputs, targets in train:
        optimizer.zero_grad()
        F.mse_loss(model(inputs), targets).backward()
        optimizer.step()
    model.eval()
    with torch.no_grad():
        batches = [
            model(inputs) for (inputs,) in DataLoader(TensorDataset(data.test.inputs), BATCH)
        ]
    return F.l1_loss(torch.cat(batches), data.test.targets).item()


def epoch(settings: Settings) -> str:
    data = ETT().load(Folders(data=settings.data_dir, cache=settings.data_dir), seed=0)
    variants = {"Ours": ours, "`nn.Dropout`, `DataLoader`": plain}
    errors = {}

    def run(name: str, train: Callable[[Dataset], float]) -> None:
        with seeded(0):
            errors[name] = train(data)

    work = {name: partial(run, name, train) for name, train in variants.items()}
    times = time_in_turn(work, 3, settings, warm_up=False)
    rows = [
        (name, times[name], f"{times[name] / times['Ours']:.2f}", f"{errors[name]:.3f}")
        for name in variants
    ]
    return table(("TSMixer on ETTh1", "Time", "/ ours", "Test MAE"), rows)
