"""The weigher in PyTorch. `evidence/unet.py` runs the same network in NumPy."""

from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional

from napari_divmbest.evidence.overview import PLANES, WEIGHED
from napari_divmbest.evidence.unet import GROUPS, HEADS, MASKS

WIDTHS = 16, 32, 64, 96, 96
LAST = LOOKS = 32


def _conv(inputs, outputs, side=3, gain=1.0):
    layer = nn.Conv2d(inputs, outputs, side, padding=side // 2)
    nn.init.normal_(layer.weight, std=gain * (2 / inputs) ** 0.5 / side)
    nn.init.zeros_(layer.bias)
    return layer


class _Comparison(nn.Module):
    """Adds how like the cells under each mask every cell is."""

    def __init__(self, width, masks):
        super().__init__()
        self.looks, self.added = _conv(width, LOOKS, 1, 0.7), _conv(masks * GROUPS, width, 1, 0.2)
        self.groups = torch.eye(GROUPS).repeat_interleave(LOOKS // GROUPS, 0) * GROUPS / LOOKS

    def forward(self, x, masks):
        looks = self.looks(x.relu()).movedim(1, -1).flatten(1, 2).float()
        with torch.autocast("cpu", enabled=False):
            powers, sizes = torch.cat([looks, looks * looks], 2), masks.sum((2, 3))[..., None]
            means, squares = (masks.flatten(2) / (sizes + 1e-3) @ powers).chunk(2, 2)
            gains = 1 / ((squares - means * means).clamp(min=0) + 0.1)
            terms = torch.cat([-2 * means * gains, gains], 2)[..., None] * self.groups.repeat(2, 1)
            constants = ((means * means * gains) @ self.groups).flatten(1)[:, None]
            distances = constants.baddbmm(powers, terms.movedim(1, 2).flatten(2)).clamp(min=0)
            likeness = (1 - (distances + 0.5).log()) * (sizes > 1e-3).repeat_interleave(
                GROUPS, 1
            ).mT
        return x + self.added(likeness.unflatten(1, x.shape[2:]).movedim(-1, 1))


class Weigher(nn.Module):
    def __init__(self, facts):
        super().__init__()
        self.stem = _conv(len(PLANES), LAST, 1)
        self.enter = nn.ModuleList(_conv(LAST, width, 1) for width in WIDTHS[:2])
        self.enter.extend(_conv(*widths) for widths in pairwise(WIDTHS[1:]))
        self.down = nn.ModuleList(_conv(width, width, gain=0.3) for width in WIDTHS[1:])
        self.deeper = nn.ModuleList(_conv(width, width, gain=0.05) for width in WIDTHS[2:])
        self.narrow = nn.ModuleList(_conv(b, a, 1, 0.5) for a, b in pairwise(WIDTHS))
        self.up = nn.ModuleList(_conv(width, width, gain=0.3) for width in WIDTHS)
        self.to_strokes, self.to_guess = _Comparison(WIDTHS[2], 3), _Comparison(WIDTHS[2], 4)
        self.guess, self.again = nn.Linear(WIDTHS[2], 1), _conv(WIDTHS[2], WIDTHS[2], gain=0.1)
        self.last = _conv(WIDTHS[0], LAST, 1, 0.5)
        self.facts = nn.Linear(facts, 64)
        self.shifts = nn.ModuleList(nn.Linear(64, width) for width in (LAST, *WIDTHS[1:]))
        self.context = nn.Linear(2 * sum(WIDTHS[2::2]), 64)
        self.spread = nn.ModuleList(nn.Linear(64, width) for width in WIDTHS)
        self.lean = _conv(WIDTHS[2], HEADS, 1, 0.1)
        self.weights = nn.Linear(LAST, HEADS * (1 + len(WEIGHED)))
        self.share = nn.Linear(LAST, 1)
        self.judge = nn.Linear(64 + 2 * LAST, 64)
        self.merits = nn.Linear(64, HEADS)
        with torch.no_grad():
            self.weights.weight *= 0.3
            self.weights.bias.view(HEADS, -1)[:, 1:] = 0.3

    def forward(self, planes, facts):
        """Features of each cell; on a coarser grid the heads' leans and a first guess; merits."""
        facts, masks = self.facts(facts).relu(), [planes[:, MASKS].float()]
        shifts = [layer(facts)[..., None, None] for layer in self.shifts]
        x = stem = (self.stem(planes) + shifts[0]).relu_()
        skips = [self.enter[0](stem)]
        for level, down in enumerate(self.down, 1):
            masks.append(functional.avg_pool2d(masks[-1], 2))
            x = self.enter[level](functional.avg_pool2d(x, 2)) + shifts[level]
            x = x + down(x.relu())
            if level == 2:
                x = self.to_strokes(x, masks[2][:, 1:])
            if level > 1:
                x = x + self.deeper[level - 2](x.relu())
            skips.append(x)
        pooled = [_means(skips[level].relu(), masks[level][:, :2]) for level in (2, 4)]
        context = (self.context(torch.cat(pooled, 1)) + facts).relu()
        for level in reversed(range(len(WIDTHS))):
            spread = self.spread[level](context)[..., None, None]
            if level < len(self.narrow):
                spread = functional.interpolate(self.narrow[level](x) + spread, scale_factor=2)
            x = skips[level] + spread
            x = x + self.up[level](x.relu())
            if level == 2:
                guess = self.guess(x.movedim(1, -1).relu()).movedim(-1, 1).float()
                sure = torch.cat([guess, -guess], 1).detach().sigmoid() ** 2 * masks[2][:, :1]
                x = self.to_guess(x, torch.cat([sure, masks[2][:, 1::2]], 1))
                x = x + self.again(x.relu())
                leans = self.lean(x.relu())
        features = (self.last(x) + stem).relu_()
        with torch.no_grad():
            few = features[..., ::2, ::2]
            found = self.share(few.movedim(1, -1)).movedim(-1, 1).float().sigmoid()
            found = found * masks[0][:, :1, ::2, ::2]
            seen = _means(few, torch.cat([found, found * (1 - found)], 1))
        merits = self.merits(self.judge(torch.cat([context, seen], 1)).relu())
        return features, leans, guess, merits


def _means(x, masks):
    shares = masks.flatten(2) / (masks.sum((2, 3))[..., None] + 1e-3)
    return (shares @ x.movedim(1, -1).flatten(1, 2)).flatten(1)


def as_arrays(state):
    """For `UNet`. A kernel's inputs run over rows, columns and then channels."""
    arrays = {}
    for name, tensor in state.items():
        if tensor.ndim > 1:
            tensor = tensor.movedim((0, 1), (-1, -2)).flatten(0, -2)
        arrays[name] = tensor.half().contiguous().numpy()
    return arrays
