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
from .splitter import Way
from .trees import Tree

_COMPARED = [0, 1, 2, 3, 4, 5, 6, 13, 15, 22]  # the traits in which objects of a kind are alike
_HELD = 16  # the trait that counts strokes
_RIVALS = 0.25  # Two regions are answers to one question if they share this much of the smaller.
LIKELIEST = Way("best fit", 0.2, 0.8)


@dataclass(frozen=True, eq=False)
class Proposals:
    """The regions of all trees in one numbering, over atoms: pixels that no tree tells apart."""

    trees: Sequence[Tree]
    radii: Sequence[float]
    atoms: Array  # the image, numbered
    sizes: Array  # of the atoms
    fragments: Array  # (trees, atoms)

    @classmethod
    def of(cls, trees: Sequence[Tree], radii: Sequence[float]) -> "Proposals":
        flat = [tree.fragments.ravel() for tree in trees]
        changes = np.zeros(flat[0].size, bool)
        changes[0] = True
        for one in flat:
            changes[1:] |= one[1:] != one[:-1]
        starts = np.flatnonzero(changes)
        lengths = np.diff(starts, append=changes.size)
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
        return cls(trees, radii, atoms, np.bincount(runs, lengths), fragments)

    @cached_property
    def starts(self) -> Array:
        """Where each tree's regions begin, and the last one's end."""
        return np.cumsum([0, *(len(tree.parts) for tree in self.trees)])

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
    def traits(self) -> Floats:
        """What is known of each region by itself."""
        source = np.repeat(np.arange(len(self.trees)), np.diff(self.starts))
        covered = self.fragments > 0
        shares = np.array([covered[0], covered[1], covered[1:].mean(axis=0)])
        columns = [
            np.concatenate([tree.traits for tree in self.trees]),
            np.concatenate([tree.odds for tree in self.trees]).clip(-6, 6) / 3,
            self.totals(shares * self.sizes) / np.maximum(self.areas, 1)[:, None],
            source[:, None] == np.arange(2),
            np.full((len(source), 1), self.atoms.ndim - 2),
        ]
        return np.concatenate(columns, axis=1, dtype=np.float32)

    @cached_property
    def compared(self) -> Floats:
        values = self.traits[:, _COMPARED]
        values[:, :2] += np.log(self.radii).repeat(np.diff(self.starts))[:, None]
        return values

    def norms(self, chances: Array) -> Floats:
        """The mean and deviation of the likely objects' traits, and of the stroked ones'."""
        found = np.unique(self.answer(chances, LIKELIEST))
        values, likely = self.compared[found], chances[found] ** 2 + 1e-6
        norms = []
        for weights in likely, likely * (self.traits[found, _HELD].clip(0, 1) + 1e-3):
            mean = np.average(values, 0, weights)
            norms += [mean, np.sqrt(np.average((values - mean) ** 2, 0, weights))]
        return np.array(norms, np.float32)

    def in_context(self, chances: Array, norms: Floats) -> Floats:
        """`traits`, with how each region differs from the `norms` and fares against its kin."""
        parents = np.zeros(len(self.parts), np.intp)
        parents[self.parts] = np.arange(len(self.parts))[:, None]
        parents[0] = 0
        kin = [chances, chances[parents], *np.sort(chances[self.parts], axis=1).T]
        columns = [self.traits, np.transpose(kin)]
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
        # A region with a stroke in it is an object, however odd.
        least = np.where(self.traits[:, _HELD] > 0.5, 0.05 * chances, -np.inf)
        worth = np.maximum(chances - way.price, least) * np.maximum(self.areas, 1) ** way.power
        leaves = self.leaves[np.minimum(way.outlines, len(self.trees) - 1) if way.outlines else ...]
        first, *others = choose(self.parts, worth)[leaves]
        for other in others:
            first = self._better(first, other, worth)
        return np.asarray(first)

    def painted(self, regions: Array) -> Array:
        """An `answer` as an image, its objects numbered as they first occur."""
        numbers: Array = in_order(regions)[0].take(self.atoms)
        return numbers

    def _better(self, first: Array, second: Array, worth: Array) -> Array:
        count = len(worth)
        one, other, shared = overlaps(first, second, self.sizes)
        rivals = shared > _RIVALS * np.minimum(self.areas[one], self.areas[other])
        links = coo_array((shared[rivals], (one[rivals], other[rivals])), (count, count))
        _, places = connected_components(links, directed=False)
        lead = np.zeros(count)
        lead[first], lead[second] = -worth[first], worth[second]
        changes = (np.bincount(places, lead) > 0)[places]
        kept = np.where(changes[first], 0, first)
        return np.where(kept, kept, second * changes[second])
