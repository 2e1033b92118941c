"""Fitting the weigher to examples."""

import numpy as np
import torch
from batches import ADDS, TAKES, batches
from examples import STEPS
from torch.nn import functional

from napari_divmbest.evidence.unet import HEADS

_HARM = 1.5  # what a right label that a correction spoils counts, beside a wrong one that it mends


def _at(grid, places):
    """Linear interpolation of (batch, channels, *cells) at (batch, pixels, 2)."""
    last = torch.tensor(grid.shape[2:]) - 1
    places = torch.minimum(places.clamp(min=0), last)
    low = places.long()
    steps = torch.tensor([[0, 0], [0, 1], [1, 0], [1, 1]])
    corners = torch.minimum(low[:, :, None] + steps, last)
    shares = (1 - (places[:, :, None] - low[:, :, None] - steps).abs()).prod(-1)
    rows = corners[..., 0] + grid.shape[2] * torch.arange(len(grid))[:, None, None]
    flat = grid.movedim(1, -1).flatten(0, 2)
    values = flat.index_select(0, (rows * grid.shape[3] + corners[..., 1]).flatten())
    return (values.view(*shares.shape, -1).float() * shares[..., None]).sum(2)


def outputs_of(weigher, batch):
    """As logits: (batch, pixels, heads), the cells' shares, and a first guess; and the merits."""
    with torch.autocast("cpu", torch.bfloat16):
        features, leans, guess, merits = weigher(batch["planes"], batch["facts"])
        shares = weigher.share(features.movedim(1, -1)).movedim(-1, 1).float()
    weights = weigher.weights(_at(features, batch["places"])).unflatten(-1, (HEADS, -1))
    logits = weights[..., 0] + (weights[..., 1:] * batch["details"][:, :, None] / STEPS).sum(-1)
    return logits + _at(leans, (batch["places"] - 1.5) / 4), shares, guess, merits.float()


def iou(chances, batch):
    truth, areas, slack = (
        batch["truth"][..., None],
        batch["areas"][..., None],
        batch["slack"][:, None],
    )
    common = (chances * truth * areas).mean(1)
    return (common + slack) / (((chances + truth) * areas).mean(1) - common + slack + 1e-4)


def _loss(weigher, batch, rivalry):
    logits, shares, guess, merits = outputs_of(weigher, batch)
    truth = batch["truth"][..., None].expand_as(logits)
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")
    entropy = entropy * batch["areas"][..., None]
    sign = batch["facts"][:, ADDS] - batch["facts"][:, TAKES]
    own = torch.where(
        sign == 0,
        _heads_loss(logits, entropy, merits, batch, rivalry),
        _mending_loss(logits[..., 0] * sign[:, None], entropy[..., 0], batch),
    )
    return (own + 0.2 * _cells_loss(shares, batch) + 0.2 * _cells_loss(guess, batch)).mean()


def _heads_loss(logits, entropy, merits, batch, rivalry):
    """The first head always learns. The rest learn most where they are the best."""
    losses = 1 - iou(logits.sigmoid(), batch) + 0.4 * entropy.mean(1).log1p()
    with torch.no_grad():
        scores = iou((logits > 0).float(), batch)
        # The first merit is the first head's IoU. The others are tenths of IoU gained over it.
        scores[:, 1:] = 10 * (scores[:, 1:] - scores[:, :1]).clamp(0, 0.3)
    best = (1 - rivalry) * losses.mean(1) + rivalry * losses.amin(1)
    return losses[:, 0] + best + 0.2 * (merits - scores).square().mean(1)


def _mending_loss(odds, entropy, batch):
    """The share of the error that is left, where the `odds` are those of a change."""
    worth, error = batch["worth"], batch["error"] + 0.04 + batch["slack"] / 3
    gain = (odds.sigmoid() * batch["areas"] * torch.where(worth < 0, -_HARM, worth)).mean(1)
    left = 1 - gain / error
    left = torch.where(left > 1, 1 + left.clamp(min=1).log(), left)
    return left + 0.3 * ((entropy * worth.abs()).mean(1) / error).log1p()


def _cells_loss(logits, batch):
    by = batch["shares"].shape[-1] // logits.shape[-1]
    shares, inside = (
        functional.avg_pool2d(one.float(), by)
        for one in (batch["shares"][:, None], batch["planes"][:, :1])
    )
    entropy = functional.binary_cross_entropy_with_logits(logits, shares, inside, reduction="none")
    return (entropy.sum((1, 2, 3)) / (shares + 0.02 * inside).sum((1, 2, 3))).log1p()


class _Muon(torch.optim.Optimizer):
    """Momentum whose steps are orthogonalised (Jordan et al. 2024), here for kernels too."""

    def __init__(self, parameters, lr):
        super().__init__(parameters, {"lr": lr})

    @torch.no_grad()
    def step(self):
        (group,) = self.param_groups
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            step = weight.grad.lerp(momentum.lerp_(weight.grad, 0.05), 0.95).flatten(1)
            step = (step / (step.norm() + 1e-9)).bfloat16()
            for _ in range(5):
                square = step @ step.T
                square = square.addmm(square, square, beta=-4.775, alpha=2.0315)
                step = step.addmm(square, step, beta=3.4445)
            weight.mul_(1 - 0.04 * group["lr"]).sub_(step.view(weight.shape), alpha=group["lr"])


class Fitting:
    """`steps` in all, whose size falls to nothing. They may be taken a few at a time."""

    def __init__(self, weigher, steps, rate, is_new):
        self.weigher, self.steps, self.rate, self.is_new = weigher, steps, rate, is_new
        named, self.taken = dict(weigher.named_parameters()), 0
        kernels = [name for name, one in named.items() if one.ndim == 4 and "lean" not in name]
        self.optimisers = (
            _Muon([named.pop(name) for name in kernels], rate),
            torch.optim.AdamW(named.values(), rate, (0.9, 0.99), fused=True),
        )

    def take(self, steps, examples, generated, seed):
        """Return the mean loss. Generated scenes get that share of the turns."""
        some, losses = batches(examples, generated, np.random.default_rng([seed, self.taken])), []
        for at in range(self.taken, self.taken + steps):
            self.weigher.zero_grad()
            # All heads learn alike at first, so that none is left behind.
            loss = _loss(self.weigher, next(some), 0.9 * (min(at / 500, 1) if self.is_new else 1))
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.weigher.parameters(), 2.0)
            rate = self.rate * min((at + 1) / 40, 1, 1.3 * (1 - at / self.steps))
            for optimiser, share in zip(self.optimisers, (1, 0.25), strict=True):
                optimiser.param_groups[0]["lr"] = rate * share
                optimiser.step()
            losses.append(loss.item())
        self.taken += steps
        return np.mean(losses)
