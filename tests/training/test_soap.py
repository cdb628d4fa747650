import copy

import torch

from wbm.seeding import stream
from wbm.training import soap
from wbm.training.soap import Soap


def descend(optimizer, loss, steps):
    for _ in range(steps):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()


def regression(seed=0):
    """Least squares whose inputs are correlated, with variances from 1 down to 1e-4."""
    draw = stream(seed)
    rotation = torch.linalg.qr(torch.randn(12, 12, generator=draw)).Q
    inputs = torch.randn(200, 12, generator=draw) * torch.logspace(0, -2, 12) @ rotation
    targets = inputs @ torch.randn(2, 12, 8, generator=draw)
    weight = torch.zeros(2, 12, 8, requires_grad=True)
    return weight, lambda: (inputs @ weight - targets).square().mean()


def test_it_is_adamw_until_it_has_its_bases():
    found = []
    for optimizer in (Soap, torch.optim.AdamW):
        weight, loss = regression()
        descend(optimizer([weight], 0.05, weight_decay=0.1), loss, soap.FIRST_BASES - 1)
        found.append(weight)
    torch.testing.assert_close(*found)


def test_correlated_inputs_slow_it_far_less_than_adam():
    final = []
    for optimizer in (Soap, torch.optim.AdamW):
        weight, loss = regression()
        descend(optimizer([weight], 0.02, (0.9, 0.95), weight_decay=0), loss, 300)
        final.append(loss().item())
    assert final[0] < final[1] / 3


def test_it_resumes_from_its_state():
    weight, loss = regression()
    first = Soap([weight], 0.05)
    descend(first, loss, 30)
    state, start = copy.deepcopy(first.state_dict()), weight.detach().clone()
    descend(first, loss, 30)
    end, weight.data = weight.detach().clone(), start
    second = Soap([weight], 0.05)
    second.load_state_dict(state)
    descend(second, loss, 30)
    assert weight.equal(end)
