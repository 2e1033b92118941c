"""The weigher in PyTorch. `evidence/unet.py` runs the same network in NumPy."""

from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional

from napari_divmbest.evidence.overview import PLANES, WEIGHED
from napari_divmbest.evidence.unet import HEADS

WIDTHS = 16, 32, 48, 64, 64
LAST = 32


def _conv(inputs, outputs, side=3, gain=1.0):
    layer = nn.Conv2d(inputs, outputs, side, padding=side // 2)
    nn.init.normal_(layer.weight, std=gain * (2 / inputs) ** 0.5 / side)
    nn.init.zeros_(layer.bias)
    return layer


class Weigher(nn.Module):
    def __init__(self, facts):
        super().__init__()
        finer = len(PLANES), LAST + WIDTHS[0], *WIDTHS[1:-1]
        self.stem = _conv(len(PLANES), LAST, 1)
        self.enter = nn.ModuleList([_conv(LAST, WIDTHS[0], 1), *map(_conv, finer[1:], WIDTHS[1:])])
        self.down = nn.ModuleList(_conv(width, width, gain=0.3) for width in WIDTHS)
        self.deeper = nn.ModuleList(_conv(width, width, gain=0.05) for width in WIDTHS[2:])
        self.narrow = nn.ModuleList(_conv(b, a, 1, 0.5) for a, b in pairwise(WIDTHS))
        self.up = nn.ModuleList(_conv(width, width, gain=0.3) for width in WIDTHS)
        self.last = _conv(WIDTHS[0], LAST, 1, 0.5)
        self.facts = nn.Linear(facts, 64)
        self.shifts = nn.ModuleList(nn.Linear(64, width) for width in (LAST, *WIDTHS[1:]))
        self.context = nn.Linear(2 * sum(WIDTHS[2::2]), 64)
        self.spread = nn.ModuleList(nn.Linear(64, width) for width in WIDTHS)
        self.lean = nn.ModuleList(_conv(width, HEADS, 1, 0.1) for width in WIDTHS[2:3])
        self.weights = nn.Linear(LAST, HEADS * (1 + len(WEIGHED)))
        self.share = nn.Linear(LAST, 1)
        self.judge = nn.Linear(64 + 2 * LAST, 64)
        self.merits = nn.Linear(64, HEADS)
        with torch.no_grad():
            self.weights.weight *= 0.3
            self.weights.bias.view(HEADS, -1)[:, 1:] = 0.3

    def forward(self, planes, facts):
        """Features of each cell, each head's own lean on a coarser grid, and the heads' merits."""
        facts = self.facts(facts).relu()
        shifts = [layer(facts)[..., None, None] for layer in self.shifts]
        stem = (self.stem(planes) + shifts[0]).relu_()
        x, skips = self.enter[0](stem), []
        for level, down in enumerate(self.down):
            if level == 1:
                x = torch.cat([_halved(stem), _halved(x)], 1)
            if level:
                x = self.enter[level](x if level == 1 else _halved(x)) + shifts[level]
            x = x + down(x.relu())
            if level > 1:
                x = x + self.deeper[level - 2](x.relu())
            skips.append(x)
        inside, strokes = planes[:, :1], planes[:, PLANES.index("own strokes"), None]
        pooled = [
            _mean(skips[level].relu(), where) for level in (2, 4) for where in (inside, strokes)
        ]
        context = (self.context(torch.cat(pooled, 1)) + facts).relu()
        for level in reversed(range(len(WIDTHS))):
            if level < len(self.narrow):
                x = skips[level] + functional.interpolate(self.narrow[level](x), scale_factor=2)
            x = x + self.spread[level](context)[..., None, None]
            x = x + self.up[level](x.relu())
            if level == 2:
                leans = self.lean[0](x.relu())
        features = (self.last(x) + stem).relu_()
        with torch.no_grad():
            found = self.share(features[..., ::2, ::2].movedim(1, -1)).movedim(-1, 1).sigmoid()
            found, few = found * inside[..., ::2, ::2], features[..., ::2, ::2]
            seen = [_mean(few, found), _mean(few, found * (1 - found))]
        merits = self.merits(self.judge(torch.cat([context, *seen], 1)).relu())
        return features, leans, merits


def _halved(x):
    return functional.avg_pool2d(x, 2)


def _mean(x, where):
    where = functional.avg_pool2d(where.float(), where.shape[-1] // x.shape[-1])
    return (x * where).sum((2, 3)) / (where.sum((2, 3)) + 1e-3)


def as_arrays(state):
    """For `UNet`. A kernel's inputs run over rows, columns and then channels."""
    arrays = {}
    for name, tensor in state.items():
        if tensor.ndim > 1:
            tensor = tensor.movedim((0, 1), (-1, -2)).flatten(0, -2)
        arrays[name.replace("lean.0", "lean")] = tensor.half().contiguous().numpy()
    return arrays
