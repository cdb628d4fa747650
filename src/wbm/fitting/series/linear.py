"""The forecaster's linear paths, solved in closed form for each member.

Targets are ``(windows, horizon)``, with NaN where unknown. ``allowed`` is ``(members, windows)``,
and ``stretch`` names the member that holds each window out. Penalties are chosen on those.
"""

import torch
from torch import Tensor

PENALTIES = (1e-4, 1e-3, 1e-2, 0.03, 0.1, 0.3, 1.0, 3.0, 30.0)  # in the features' mean squares
ROUNDS = 4
LEAST_PENALTY = 0.5  # over the independent windows; a smaller one is doubted
SURE = 2.0  # nats for each independent window, by the logarithm of the error
FAR = 8.0  # typical errors, beyond which a target's pull fades


def typical(errors: Tensor) -> Tensor:
    """For each step ahead, a size of the errors that neither spikes nor many zeros decide."""
    sizes = errors.abs()
    sizes = sizes.where(sizes > 1e-6, torch.nan).nanmedian(0).values
    return sizes.nan_to_num(1.0).clamp(min=1e-3)


def charge(errors: Tensor, size: Tensor) -> Tensor:
    """The absolute error, until a target is too far to believe."""
    return (FAR * size * (errors.abs() / (FAR * size)).log1p()).nan_to_num()


def fit_steps(
    features: Tensor, targets: Tensor, weights: Tensor, allowed: Tensor, stretch: Tensor
) -> Tensor:
    """A robust regression for each step ahead, which borrows from the steps near it.

    ``features`` is ``(windows, horizon, any)``, and the result ``(members, horizon, any)``.
    """
    x = features.transpose(0, 1).contiguous()
    known, y = targets.isfinite(), targets.nan_to_num()
    ahead = torch.arange(1, len(x) + 1).log()
    # Few windows need more neighbours.
    near = (-((ahead[:, None] - ahead) / (0.5 * min(1, 300 / len(y)) ** 0.5)).square() / 2).exp()

    def moments(pull: Tensor) -> tuple[Tensor, Tensor]:
        weighted = x * pull.T[..., None]
        sums = weighted.mT @ x, weighted.mT @ y.T[..., None]
        gram, cross = (torch.einsum("ab,bij->aij", near, part).double() for part in sums)
        return gram, cross

    def solve(gram: Tensor, cross: Tensor, penalty: float) -> Tensor:
        ridge = penalty * gram.diagonal(0, -2, -1) + 1e-5 * gram[..., :1, 0] + 1e-9
        return torch.linalg.solve(gram + ridge.diag_embed(), cross).float()

    errors = targets
    for done in range(ROUNDS):  # of reweighted least squares
        size = typical(errors)
        pull = known * weights[:, None] / errors.nan_to_num().abs().maximum(0.7 * size)
        if done > 1:
            pull = pull / (1 + errors.nan_to_num().abs() / (FAR * size))
        if done < ROUNDS - 1:
            # Weights from a fit of few windows would favour the windows that it fits by chance.
            errors = targets - (x @ solve(*moments(pull), 10 / len(y)))[..., 0].T
    gram, cross = map(
        torch.stack, zip(*(moments(pull * own[:, None]) for own in allowed), strict=True)
    )
    tried = [solve(gram, cross, penalty)[..., 0] for penalty in PENALTIES]
    rows = torch.arange(len(y))
    held = (torch.einsum("hnf,khf->knh", x, each)[stretch, rows] for each in tried)
    costs = torch.stack([weights @ charge(each - targets, size) for each in held])
    return _averaged(torch.stack(tried), costs, len(y))


def fit_lags(
    features: Tensor,
    targets: Tensor,
    guess: Tensor,
    weights: Tensor,
    allowed: Tensor,
    stretch: Tensor,
) -> Tensor:
    """A ridge regression of all steps ahead. The result is ``(members, horizon, features)``.

    A ``guess`` stands in for unknown targets, and bounds how far any other may pull.
    """
    size = typical(targets - guess)
    errors = (targets - guess).nan_to_num()
    y = guess + errors.clamp(-3 * size, 3 * size) * (errors.abs() < 2 * FAR * size)
    tried = []
    for own in allowed:
        weighted = features * (weights * own)[:, None]
        values, vectors = torch.linalg.eigh(weighted.T.double() @ features.double())
        cross = vectors.T @ (weighted.T.double() @ y.double())
        unit = (weights * own).sum() * 10
        tried.append(
            torch.stack(
                [vectors @ (cross / (values[:, None] + p * unit + 1e-9)) for p in PENALTIES]
            ).float()
        )
    held = torch.empty(len(PENALTIES), *targets.shape)
    for member, own in enumerate(tried):
        held[:, stretch == member] = features[stretch == member] @ own
    costs = weights @ charge(held - targets, size)
    return _averaged(torch.stack(tried, 1).mT, costs, len(y))


def _averaged(tried: Tensor, costs: Tensor, windows: int) -> Tensor:
    """Of ``(penalties, members, horizon, any)``, by ``costs`` for each penalty and step ahead.

    Each penalty counts by its likelihood. Windows that overlap say less than their number, and
    those of a short series need much evidence for a small penalty.
    """
    ahead = torch.arange(1, costs.shape[1] + 1, device=costs.device)
    near = (-(ahead.log()[:, None] - ahead.log()).square() / 2).exp()
    apart, penalties = windows / ahead, costs.new_tensor(PENALTIES)[:, None]
    doubt = (LEAST_PENALTY / (apart * penalties)).log().clamp(min=0)
    shares = (-SURE * apart * (costs @ near + 1e-12).log() - 2 * doubt).softmax(0)
    return torch.einsum("ph,pmhf->mhf", shares, tried)
