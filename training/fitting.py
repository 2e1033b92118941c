"""Fitting the weigher to examples."""

from collections import defaultdict

import numpy as np
import torch
from examples import PIXELS, STEPS
from lessons import GENERATED
from scipy import ndimage
from torch.nn import functional

from napari_divmbest.evidence.overview import DEEP, FACTS, PLANES, STROKE_PLANES
from napari_divmbest.evidence.unet import HEADS

_BATCH, _BATCH_PIXELS = 8, 1024
_OF_STROKES = [PLANES.index(name) for name in STROKE_PLANES]


def _varied(example, random):
    """Turned and mirrored. Some lose their strokes, and some get made-up deep cues."""
    planes, shares, facts = example["planes"], example["shares"], example["facts"].copy()
    run = slice(start := random.integers(PIXELS - _BATCH_PIXELS), start + _BATCH_PIXELS)
    pixels = {name: example[name][run] for name in ("places", "details", "truth", "areas")}
    places = pixels["places"].copy()
    for axis in np.flatnonzero(random.random(2) < 0.5):
        planes, shares = np.flip(planes, axis), np.flip(shares, axis)
        places[:, axis] = shares.shape[axis] - 1 - places[:, axis]
    planes = planes.copy()
    planes[..., 2 + random.integers(0 if random.random() < 0.2 else 1, 3)] *= -1
    # Without strokes an image means its look-alikes, so mostly those that mean them lose theirs.
    if (chance := random.random()) < 0.02 or (chance < 0.15 and _has_untouched(planes, shares)):
        planes[..., _OF_STROKES] = 0
        facts[[FACTS.index("strokes"), FACTS.index("slices away")]] = 0
    if not facts[FACTS.index("strokes")]:
        facts[FACTS.index("prompted")] = planes[..., PLANES.index("prompted")] = 0
    if example["kind"] == GENERATED and random.random() < 0.08:
        is_prompted = facts[FACTS.index("strokes")] and not facts[FACTS.index("volume")]
        for name in DEEP[: 1 + bool(is_prompted)]:
            planes[..., PLANES.index(name)] = _like_deep(shares / 255, name, random)
            facts[FACTS.index(name)] = 1
    return example | pixels | {"planes": planes, "shares": shares, "facts": facts, "places": places}


def _has_untouched(planes, shares):
    pieces, _ = ndimage.label(shares > 60)
    is_touched = np.isin(pieces, pieces[planes[..., PLANES.index("own strokes")] > 0]) & (
        pieces > 0
    )
    return shares[is_touched].sum() < 0.7 * shares.sum()


def _like_deep(shares, name, random):
    noise = ndimage.gaussian_filter(random.normal(size=shares.shape), random.uniform(2, 12))
    noise *= np.exp(random.uniform(-2, 0.3)) / noise.std()
    blur, gain = (random.uniform(1.5, 4), 1.2) if name == "deep" else (random.uniform(0.5, 2), 2)
    signal = ndimage.gaussian_filter(shares, blur) - 0.5 + noise + random.normal(0, 0.15)
    return STEPS * gain * np.tanh(gain * signal)


def _turned(example, is_wide):
    if (example["shares"].shape[0] < example["shares"].shape[1]) == is_wide:
        return example
    turned = {name: example[name].swapaxes(0, 1) for name in ("planes", "shares")}
    return example | turned | {"places": example["places"][:, ::-1]}


def batch_of(examples):
    shape = -(-np.max([one["shares"].shape for one in examples], axis=0) // 16) * 16
    planes = np.zeros((len(examples), *shape, len(PLANES)), np.int8)
    shares = np.zeros(planes.shape[:-1], np.uint8)
    for index, one in enumerate(examples):
        window = index, *map(slice, one["shares"].shape)
        planes[window], shares[window] = one["planes"], one["shares"]
    names = "facts", "places", "details", "truth", "areas", "slack"
    batch = {
        name: torch.tensor(np.array([one[name] for one in examples])).float() for name in names
    }
    planes = torch.from_numpy(planes).movedim(-1, 1).bfloat16().mul_(1 / STEPS)
    return batch | {"planes": planes, "shares": torch.from_numpy(shares) / 255}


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


def logits_of(weigher, batch):
    """(batch, pixels, heads), the cells' shares as logits, and the merits."""
    with torch.autocast("cpu", torch.bfloat16):
        features, leans, merits = weigher(batch["planes"], batch["facts"])
        shares = weigher.share(features.movedim(1, -1))[..., 0].float()
    weights = weigher.weights(_at(features, batch["places"])).unflatten(-1, (HEADS, -1))
    logits = weights[..., 0] + (weights[..., 1:] * batch["details"][:, :, None] / STEPS).sum(-1)
    return logits + _at(leans, (batch["places"] - 1.5) / 4), shares, merits.float()


def iou(chances, batch):
    truth, areas, slack = (
        batch["truth"][..., None],
        batch["areas"][..., None],
        batch["slack"][:, None],
    )
    common = (chances * truth * areas).mean(1)
    return (common + slack) / (((chances + truth) * areas).mean(1) - common + slack + 1e-4)


def _loss(weigher, batch, rivalry):
    """The first head always learns. The rest learn most where they are the best."""
    logits, shares, merits = logits_of(weigher, batch)
    truth = batch["truth"][..., None].expand_as(logits)
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")
    entropy = (entropy * batch["areas"][..., None]).mean(1)
    losses = 1 - iou(logits.sigmoid(), batch) + 0.4 * entropy.log1p()
    inside = batch["planes"][:, 0].float()
    cells = functional.binary_cross_entropy_with_logits(
        shares, batch["shares"], inside, reduction="none"
    )
    cells = cells.sum((1, 2)) / (batch["shares"].sum((1, 2)) + 0.02 * inside.sum((1, 2)))
    with torch.no_grad():
        scores = iou((logits > 0).float(), batch)
        # The first merit is the first head's IoU. The others are tenths of IoU gained over it.
        scores[:, 1:] = 10 * (scores[:, 1:] - scores[:, :1]).clamp(0, 0.3)
    best = (1 - rivalry) * losses.mean(1) + rivalry * losses.amin(1)
    return (losses[:, 0] + best + 0.2 * cells.log1p()).mean() + 0.2 * (
        merits - scores
    ).square().mean()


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
            step = step / (step.norm() + 1e-9)
            for _ in range(5):
                square = step @ step.T
                step = 3.4445 * step + (2.0315 * square @ square - 4.775 * square) @ step
            weight.mul_(1 - 0.04 * group["lr"]).sub_(step.view(weight.shape), alpha=group["lr"])


def _odds(examples, generated):
    """Generated scenes get that share of the turns. Kinds with few cases get more than theirs."""
    kinds, numbers, sizes = np.unique(
        [one["kind"] for one in examples], return_inverse=True, return_counts=True
    )
    odds = (kinds != GENERATED) * sizes**0.5
    odds = (1 - generated) * odds / max(odds.sum(), 1) + generated * (kinds == GENERATED)
    weights = np.array([0.5 if one["slack"] else 1 for one in examples])
    odds = (odds / sizes)[numbers] * weights
    return odds / odds.sum()


def _batches(examples, odds, random):
    """Each of about one size, so that little is padding."""
    while True:
        drawn = [examples[index] for index in random.choice(len(odds), 12 * _BATCH, p=odds)]
        drawn.sort(key=lambda one: tuple(-(-np.sort(one["shares"].shape) // 16)))
        for start in random.permutation(12) * _BATCH:
            is_wide = random.random() < 0.5
            some = drawn[start : start + _BATCH]
            yield batch_of([_turned(_varied(one, random), is_wide) for one in some])


def fit(weigher, examples, steps, rate, seed, generated=1.0, is_new=False, report=None):
    kernels = [p for name, p in weigher.named_parameters() if p.ndim == 4 and "lean" not in name]
    rest = [p for p in weigher.parameters() if all(p is not kernel for kernel in kernels)]
    optimisers = _Muon(kernels, rate), torch.optim.AdamW(rest, rate / 4, (0.9, 0.99), fused=True)
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            one, lambda at: min((at + 1) / 40, 1, 1.6 * (1 - at / steps))
        )
        for one in optimisers
    ]
    batches = _batches(examples, _odds(examples, generated), np.random.default_rng(seed))
    for step in range(steps):
        weigher.zero_grad()
        # All heads learn alike at first, so that none is left behind.
        loss = _loss(weigher, next(batches), 0.88 * (min(step / 500, 1) if is_new else 1))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weigher.parameters(), 2.0)
        for one in (*optimisers, *schedules):
            one.step()
        if report:
            report(step, loss.item())


@torch.no_grad()
def scores(weigher, examples):
    """By kind: the mean IoU of the first head, and of the best, at the examples' pixels."""
    rows = defaultdict(list)
    for one in examples:
        batch = batch_of([one])
        ious = iou((logits_of(weigher, batch)[0] > 0).float(), batch)[0]
        rows[one["kind"]].append((ious[0].item(), ious.max().item(), ious.argmax().item()))
    return rows
