"""Judging every region of several trees as an object, and choosing those that fit together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from .._ext.merging import add_up, choose
from ..arrays import Array, Floats
from .numbering import in_order, overlaps
from .runs import starts_of_runs
from .splitter import Gauge, Way
from .trees import Tree

# The traits in which objects of one kind are alike: see `describe` in merging.pyx.
_COMPARED = [0, 1, 2, 3, 4, 5, 6, 11, 13, 15, 22, 36, 39, 40]
_HELD = 16  # the trait that counts strokes
_RIVALS = 0.25  # Two regions are answers to one question if they share this much of the smaller.
# Another tree must be this much better, so that like objects get their outlines from the same one.
_LOYALTY = 1.04
_TAUGHT_OBJECTS = 5
_PREFERRED = 2, 3, 0, 1  # the order of the outlines: the classes' lie best on the image's edges
LIKELIEST = Way("best fit", 0.3, 0.6)


@dataclass(frozen=True, eq=False)
class Proposals:
    """The regions of all trees in one numbering, over atoms: pixels that no tree tells apart."""

    trees: Sequence[Tree]
    gauge: Gauge
    atoms: Array  # the image, numbered
    sizes: Array  # of the atoms
    fragments: Array  # (trees, atoms)

    @classmethod
    def of(cls, trees: Sequence[Tree], gauge: Gauge) -> "Proposals":
        flat = [tree.fragments.ravel() for tree in trees]
        starts = starts_of_runs(*flat)
        lengths = np.diff(starts, append=flat[0].size)
        runs = np.zeros(len(starts), np.int64)
        for tree, one in zip(trees, flat, strict=True):
            if int(runs.max()) * len(tree.parts) > 2**62:
                runs = np.unique(runs, return_inverse=True)[1]
            runs = runs * len(tree.parts) + one[starts]
        runs = in_order(np.unique(runs, return_inverse=True)[1] + 1)[0] - 1
        examples = np.empty(runs.max() + 1, np.intp)
        examples[runs] = starts
        atoms = runs.repeat(lengths).reshape(trees[0].fragments.shape)
        fragments = np.array([one[examples] for one in flat])
        return cls(trees, gauge, atoms, np.bincount(runs, lengths), fragments)

    @cached_property
    def starts(self) -> Array:
        """Where each tree's regions begin, and the last one's end."""
        return np.cumsum([0, *(len(tree.parts) for tree in self.trees)])

    @cached_property
    def sources(self) -> Array:
        """The tree of each region."""
        return np.repeat(np.arange(len(self.trees)), np.diff(self.starts))

    @cached_property
    def parts(self) -> Array:
        pairs = zip(self.trees, self.starts, strict=False)
        parts = [np.where(tree.parts, tree.parts + start, 0) for tree, start in pairs]
        return np.concatenate(parts, dtype=np.int32)

    @cached_property
    def leaves(self) -> Array:
        """`fragments` in the one numbering."""
        return np.where(self.fragments, self.fragments + self.starts[:-1, None], 0)

    def totals(self, values: Array) -> Array:
        """Each region's sum of `values`, which are (columns, atoms)."""
        leaves, count = self.leaves.ravel(), len(self.parts)
        sums = [np.bincount(leaves, np.tile(row, len(self.trees)), count) for row in values]
        totals = np.ascontiguousarray(np.transpose(sums))
        totals[0] = 0
        add_up(self.parts, totals)
        return totals

    @cached_property
    def areas(self) -> Array:
        return self.totals(self.sizes[None])[:, 0]

    @cached_property
    def bulks(self) -> Array:
        """Sizes in which a pixel counts as the outlines agree on it, so that a halo adds little."""
        agreed = (self.fragments > 0).mean(axis=0) ** 3
        return np.maximum(self.totals(agreed[None] * self.sizes)[:, 0], 1e-3)

    @cached_property
    def traits(self) -> Floats:
        """What is known of each region by itself."""
        source, radii = self.sources, np.log(self.gauge.radii)
        covered = self.fragments > 0
        shares = np.array([*covered[:3], covered[2:].mean(axis=0)])
        columns = [
            np.concatenate([tree.traits for tree in self.trees]),
            np.concatenate([tree.odds for tree in self.trees]).clip(-6, 6) / 3,
            self.totals(shares * self.sizes) / np.maximum(self.areas, 1)[:, None],
            np.transpose([radii - np.log(self.gauge.stroke), radii - radii.mean()])[source],
            source[:, None] == np.arange(3),
            np.full((len(source), 1), self.atoms.ndim - 2),
        ]
        return np.concatenate(columns, axis=1, dtype=np.float32)

    @cached_property
    def compared(self) -> Floats:
        values = self.traits[:, _COMPARED]
        values[:, :2] += np.log(self.gauge.radii)[self.sources, None]
        return values

    def norms(self, chances: Array, taught: Floats | None = None) -> Floats:
        """The mean and deviation of the likely objects' traits, and of the stroked ones'.

        Objects are judged among their neighbours, but a few specks of dirt must not set the
        norms: so those of a `taught` image count for some objects too.
        """
        found = np.unique(self.answer(chances, LIKELIEST))
        values, likely = self.compared[found], chances[found] ** 2 + 1e-6
        norms = []
        for weights in likely, likely * (self.traits[found, _HELD].clip(0, 1) + 1e-3):
            mean = np.average(values, 0, weights)
            norms += [mean, np.sqrt(np.average((values - mean) ** 2, 0, weights))]
        own = np.array(norms, np.float32)
        if taught is None:
            return own
        return own + np.float32(_TAUGHT_OBJECTS / (_TAUGHT_OBJECTS + likely.sum())) * (taught - own)

    def in_context(self, chances: Array, norms: Floats) -> Floats:
        """`traits`, with how each region differs from the `norms` and fares against its kin."""
        parents = np.zeros(len(self.parts), np.intp)
        parents[self.parts] = np.arange(len(self.parts))[:, None]
        parents[0] = 0
        kin = [chances, chances[parents], *np.sort(chances[self.parts], axis=1).T]
        # What the trees would each make of the region's pixels.
        chosen = choose(self.parts, self._worth(chances, LIKELIEST))[self.leaves]
        logs = np.log(np.maximum(self.areas, 1))
        votes = np.mean([chances[chosen] * logs[chosen] ** power for power in range(3)], axis=1)
        support, size, square = self.totals(votes * self.sizes).T / np.maximum(self.areas, 1)
        size, square = size / (support + 1e-6), square / (support + 1e-6)
        others = [support, np.tanh(size - logs), np.sqrt(np.maximum(square - size**2, 0))]
        columns = [self.traits, np.transpose(kin + others)]
        for mean, deviation in norms.reshape(2, 2, -1):
            differences = self.compared - mean
            columns += [differences, np.tanh(differences / (3 * deviation + 0.05))]
        return np.concatenate(columns, axis=1, dtype=np.float32)

    def chances(self, traits: Floats, layers: Sequence[Floats]) -> Array:
        """How likely each region is to be one whole object."""
        for layer in layers[:-1]:
            traits = np.maximum(traits @ layer[:-1] + layer[-1], 0)
        chances: Array = expit(traits @ layers[-1][:-1, 0] + layers[-1][-1, 0]).astype(float)
        chances[self.starts[:-1]] = 0
        return chances

    def answer(self, chances: Array, way: Way) -> Array:
        """Each atom's region, or 0: in each place, the best that any of the way's trees offers."""
        worth = self._worth(chances, way)
        leaves = self.leaves[np.minimum(way.outlines or _PREFERRED, len(self.trees) - 1)]
        first, *others = choose(self.parts, worth)[leaves]
        for other in others:
            first = self._better(first, other, worth)
        if way.adds:
            usual = self.answer(chances, LIKELIEST)
            first = first + usual * ~np.isin(usual, usual[first > 0])
        return np.asarray(first)

    def painted(self, regions: Array) -> Array:
        """An `answer` as an image, its objects numbered as they first occur."""
        numbers: Array = in_order(regions)[0].take(self.atoms)
        return numbers

    def _worth(self, chances: Array, way: Way) -> Array:
        # A region with a stroke in it is an object, however odd.
        least = np.where(self.traits[:, _HELD] > 0.5, 0.05 * chances, -np.inf)
        worth: Array = np.maximum(chances - way.price, least)
        return worth * self.bulks**way.power

    def _better(self, first: Array, second: Array, worth: Array) -> Array:
        count = len(worth)
        one, other, shared = overlaps(first, second, self.sizes)
        rivals = shared > _RIVALS * np.minimum(self.areas[one], self.areas[other])
        links = coo_array((shared[rivals], (one[rivals], other[rivals])), (count, count))
        _, places = connected_components(links, directed=False)
        lead = np.zeros(count)
        lead[first], lead[second] = -_LOYALTY * worth[first], worth[second]
        changes = (np.bincount(places, lead) > 0)[places]
        kept = np.where(changes[first], 0, first)
        return np.where(kept, kept, second * changes[second])
