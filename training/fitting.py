"""The weigher in PyTorch, and how it is fitted. `candidates/weigher.py` runs what comes of it."""

import numpy as np
import torch
from lessons import CUE_NAMES, GENERATED, PIXELS
from torch import nn

from napari_divmbest.candidates.summary import DEEP_NUMBERS
from napari_divmbest.candidates.weigher import USUAL_NATS
from napari_divmbest.evidence.cue import STEPS_PER_NAT

# The cues that each reading may weigh. That is what its name means, and why they fail differently.
READINGS = {
    "likeliest": CUE_NAMES,
    "detail": ["detail", "relative", "near relative", "shade", "near shade", "near texture"],
    "pixels": ["colour", "texture", "detail", "shade", "linear", "peak", "deep"],
}
# What may be offered beside the best guess: a reading and a reward.
OTHERS = (
    *(("likeliest", reward) for reward in (1.5, -1.5)),
    *(("nearest", reward) for reward in (0, 0.6, -0.5)),
    *(("detail", reward) for reward in (0, -1.5)),
    *((reading, 0) for reading in ("similar", "pixels", "touched", "smooth", "thin")),
)
USES = np.array([[name in used for name in CUE_NAMES] for used in READINGS.values()])
_IS_DEEP = np.isin(CUE_NAMES, ["deep", "prompted"])
_OF_DEEP = torch.tensor(np.tile([*_IS_DEEP, True], len(READINGS)))  # their weights, and the offset
_BATCH, _BATCH_PIXELS = 48, 128


class Layers(nn.ModuleList):
    """One hidden layer. A narrow one after it, which is multiplied out later, ties the outputs."""

    def __init__(self, inputs, hidden, narrow, outputs):
        sizes = (inputs, hidden), (hidden, narrow), (narrow, outputs)
        super().__init__(nn.Linear(*pair) for pair in sizes)
        with torch.no_grad():
            self[2].weight *= 0.05
            self[2].bias *= 0

    def forward(self, inputs):
        return self[2](self[1](self[0](inputs).relu()))

    def arrays(self, name):
        weight, bias = self[2].weight @ self[1].weight, self[2](self[1].bias)
        parts = {
            "0.weight": self[0].weight,
            "0.bias": self[0].bias,
            "1.weight": weight,
            "1.bias": bias,
        }
        return {f"{name}.{key}": part.detach().numpy() for key, part in parts.items()}


class Weigher(nn.Module):
    def __init__(self, summaries, hidden=48, narrow=16, noise=0.5):
        super().__init__()
        self.mean, self.deviation = summaries.mean(axis=0), summaries.std(axis=0) + 0.1
        self.deviation[-DEEP_NUMBERS:], self.noise = 0.5, noise
        count, outputs = 2 * len(self.mean), len(READINGS) * (len(CUE_NAMES) + 1)
        self.plain = Layers(count - 2 * DEEP_NUMBERS, hidden, narrow, outputs)
        self.deep = Layers(count, 16, 4, outputs)

    def inputs(self, batch):
        """Each class's summary, beside the mean of the other classes'."""
        own = ((batch["summary"] - torch.tensor(self.mean)) / torch.tensor(self.deviation)).clamp(
            -4, 4
        )
        if self.training:
            own = own + self.noise * torch.randn_like(own)
        own = own * is_present(batch)[..., None]
        others = (own.sum(1, keepdim=True) - own) / (batch["count"][:, None, None] - 1)
        return torch.stack([own, others], dim=3)

    def forward(self, batch, is_deep=False):
        """Costs (lessons, classes, readings, pixels)."""
        inputs, present = self.inputs(batch), is_present(batch)
        outputs = self.plain(inputs[:, :, :-DEEP_NUMBERS].flatten(2))
        if is_deep:
            outputs = outputs + self.deep(inputs.flatten(2)) * _OF_DEEP
        outputs = outputs.unflatten(2, (len(READINGS), -1))
        cues = batch["costs"] / STEPS_PER_NAT - USUAL_NATS
        if self.training:  # Other kinds of image shift the cues.
            cues = cues + 0.1 * torch.randn_like(cues[:, :, :1])
        weights = outputs[..., :-1] * torch.tensor(USES & (is_deep | ~_IS_DEEP))
        weights[..., CUE_NAMES.index("prompted")] *= batch["summary"][..., -1:]
        return weights @ cues.mT + outputs[..., -1:] + 1e4 * ~present[..., None, None]

    def arrays(self):
        named = {"mean": self.mean, "deviation": self.deviation, "uses": USES}
        named |= {"readings": np.array(list(READINGS)), "cues": np.array(CUE_NAMES)}
        for name, layers in self.named_children():
            named |= layers.arrays(name)
        named["deep.1.weight"] *= _OF_DEEP.numpy()[:, None]
        named["deep.1.bias"] *= _OF_DEEP.numpy()
        return named


def is_present(batch):
    return torch.arange(batch["summary"].shape[1]) < batch["count"][:, None]


def _areas(batch):
    """(lessons, classes, pixels): what each pixel stands for, in its true class."""
    classes = torch.arange(batch["summary"].shape[1])[:, None]
    return (batch["truth"][:, None] == classes) * batch["areas"][:, None]


def _shares(batch):
    """How much each class counts in the score: the object alone, if there are only two."""
    scored = is_present(batch).float()
    is_pair = batch["count"] == 2
    scored[is_pair, 0] = 0
    return scored / scored.sum(1, keepdim=True)


def iou(chances, batch):
    """(lessons, readings), from `chances` shaped like the costs."""
    true = _areas(batch)
    common = (chances @ true[..., None])[..., 0]
    claimed = (chances @ batch["areas"][:, None, :, None])[..., 0]
    unions = claimed + true.sum(2, keepdim=True) - common
    return (_shares(batch)[..., None] * common / (unions + 1e-6)).sum(1)


def _losses(costs, batch):
    """One minus the IoU, plus the cross-entropy as a share of the objects' size."""
    logarithms, true = (-costs).log_softmax(1), _areas(batch)
    size = torch.exp((_shares(batch) * (true.sum(2) + 0.5).log()).sum(1))
    entropy = -(logarithms @ true[..., None]).sum(1)[..., 0] / size[:, None]
    entropy = entropy * 2 / batch["count"][:, None]
    return 1 - iou(logarithms.exp(), batch) + 0.4 * entropy.log1p()


def _loss(weigher, batch, is_deep):
    """The first reading always learns. The rest learn most where they are the best."""
    losses = _losses(weigher(batch, is_deep), batch)
    return (losses @ torch.tensor([2, 0.1, 0.1]) + losses.amin(1)).mean()


def _odds(lessons, held_out, generated):
    """Generated scenes get that share of the turns. Kinds with few cases get more than theirs."""
    kinds, numbers, sizes = np.unique(lessons["kind"], return_inverse=True, return_counts=True)
    odds = ~np.isin(kinds, [*held_out, GENERATED]) * sizes**0.5
    odds = (1 - generated) * odds / max(odds.sum(), 1) + generated * (kinds == GENERATED)
    return (odds / sizes)[numbers]


def tensors(lessons, rows, pixels=slice(None)):
    """A batch, with room for no more classes than it has."""
    count = lessons["count"][rows].max()
    batch = {name: lessons[name][rows, pixels] for name in ("truth", "areas")}
    batch |= {"count": lessons["count"][rows], "summary": lessons["summary"][rows, :count]}
    batch["costs"] = lessons["costs"][rows, :count, pixels]
    return {name: torch.from_numpy(array) for name, array in batch.items()}


def _descend(layers, loss, steps, rate, decay=0.05):
    optimiser = torch.optim.AdamW(layers.parameters(), rate, weight_decay=decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps, pct_start=0.1)
    for _ in range(steps):
        optimiser.zero_grad()
        loss().backward()
        nn.utils.clip_grad_norm_(layers.parameters(), 1.0)
        optimiser.step()
        schedule.step()


def _lessons_loss(weigher, lessons, odds, random, is_deep):
    def loss():
        rows, start = (
            random.choice(len(odds), _BATCH, p=odds / odds.sum()),
            random.integers(PIXELS - _BATCH_PIXELS),
        )
        pixels, is_pair = slice(start, start + _BATCH_PIXELS), lessons["count"][rows] == 2
        return sum(
            _loss(weigher, tensors(lessons, some, pixels), is_deep) * len(some) / _BATCH
            for some in (rows[is_pair], rows[~is_pair])
            if len(some)
        )

    return loss


def fit_weights(lessons, held_out, seed, steps=1000, generated=0.8):
    torch.manual_seed(seed)
    is_generated = lessons["kind"] == GENERATED
    weigher = Weigher(
        lessons["summary"][is_generated, :2].reshape(-1, lessons["summary"].shape[-1])
    )
    odds, random = _odds(lessons, held_out, generated), np.random.default_rng(seed)
    _descend(weigher.plain, _lessons_loss(weigher, lessons, odds, random, False), steps, 0.01)
    return weigher.eval()


def fit_deep(weigher, lessons, held_out, seed, steps=200):
    """The weights of the deep cues. Those of the others stay as they are."""
    odds, random = _odds(lessons, held_out, 0), np.random.default_rng(seed)
    _descend(
        weigher.deep, _lessons_loss(weigher.train(), lessons, odds, random, True), steps, 0.006
    )
    weigher.eval()


def fit_merits(trials, held_out):
    """What each of the `OTHERS` adds to the best before it, when the most useful come first.

    `trials["ious"]` are those of real cuts: of the best guess, and then of the others.
    """
    odds = _odds(trials, held_out, 0.25)
    best, others = trials["ious"][:, 0], trials["ious"][:, 1:]
    merits, waiting = np.zeros(len(OTHERS)), list(range(len(OTHERS)))
    while waiting:
        added = odds @ np.clip(others - best[:, None], 0, 0.3) / odds.sum()
        waiting.remove(index := max(waiting, key=added.__getitem__))
        merits[index], best = added[index], np.maximum(best, others[:, index])
    readings, rewards = map(np.array, zip(*OTHERS, strict=True))
    return {"others": readings, "rewards": rewards, "merits": merits}
