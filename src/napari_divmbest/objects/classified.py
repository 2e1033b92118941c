"""An image's classes as one question for each class of objects, and the answers as one image."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from ..arrays import Array, Floats
from ..evidence.filters import blur
from .clues import BACKGROUND, BORDER, OBJECT, Clues
from .numbering import in_order

_ENCLOSED = 0.6  # of the outline of a nucleus, say, must be its cell


@dataclass(frozen=True, eq=False)
class Classified:
    """What is known of an image once its classes are solved."""

    colours: Floats  # (components, *shape)
    spacing: tuple[float, ...]  # in about the finest side of a pixel
    classes: Array  # their own values, ascending
    border: int  # the value of the class that is painted between objects, if it is among them
    chances: Floats  # (classes, *shape), by looks alone
    labelings: Sequence[Array]  # the likeliest class candidates, as indices into `classes`
    strokes: Array  # 0 where unmarked, and i + 1 on the strokes of class i

    @cached_property
    def roles(self) -> Array:
        """Of each class. The lowest is the background, unless there are only cells and walls."""
        roles = np.where(self.classes == self.border, BORDER, OBJECT).astype(np.uint8)
        roles[roles.argmax() if len(roles) == 2 else 0] = BACKGROUND
        return roles

    @cached_property
    def kinds(self) -> list[int]:
        """The indices of the classes that hold objects."""
        return np.flatnonzero(self.roles == OBJECT).tolist()

    def clues(self) -> Iterator[Clues]:
        """For each kind. Other kinds are its background, except where it surrounds them."""
        walls = self.chances[self.roles == BORDER].sum(axis=0)
        for kind in self.kinds:
            roles = np.where(self.roles == BORDER, BORDER, BACKGROUND).astype(np.uint8)
            roles[kind] = OBJECT
            inside, marks = self.chances[kind], np.append(np.uint8(0), roles).take(self.strokes)
            classed = [(roles != BACKGROUND).take(labels) for labels in self.labelings]
            colours = self.colours
            if len(self.kinds) > 1:
                within = self._within(kind)
                inside, marks = np.maximum(inside, within), marks * ~within
                classed = [mask | within for mask in classed]
                if within.any():
                    colours = colours.copy()
                    colours[:, within] = colours[:, self._by_looks == kind].mean(axis=1)[:, None]
            outside = np.maximum(1 - inside - walls, 0)
            yield Clues(colours, self.spacing, inside, outside, classed, marks)

    def combined(self, objects: Sequence[Array]) -> tuple[Array, Array]:
        """One image of the objects of all kinds, and the class of each number."""
        counts = [int(one.max(initial=0)) for one in objects]
        classes = self.classes[np.repeat([0, *self.kinds], [1, *counts])]
        if len(objects) == 1:
            return objects[0], classes
        labels = np.zeros_like(objects[0])
        for kind, one, start in zip(self.kinds, objects, np.cumsum([0, *counts]), strict=False):
            is_own = self._by_looks == kind
            is_free = (labels == 0) & ~np.isin(self.strokes, np.add(self.kinds, 1))
            np.add(one, start, out=labels, where=(one > 0) & (is_own | is_free), casting="unsafe")
        labels, former = in_order(labels)
        return labels, classes[former]

    @cached_property
    def _by_looks(self) -> Array:
        """Each pixel's class. A class candidate may leave out the objects that hold no stroke."""
        smooth = [blur(chances, (0.5, 1), self.spacing) for chances in self.chances]
        return np.where(self.strokes, self.strokes - 1, np.argmax(smooth, axis=0))

    def _within(self, kind: int) -> Array:
        """The pieces of other kinds that this one mostly surrounds, with their blurred rims."""
        labels = self._by_looks
        pieces, count = ndimage.label((self.roles == OBJECT).take(labels) & (labels != kind))
        beside = ndimage.maximum_filter(pieces, 3)
        rim = (beside > 0) & (pieces == 0)
        shared = np.bincount(beside[rim], labels[rim] == kind, count + 1)
        whole = np.bincount(beside[rim], None, count + 1)
        # A ring of cytoplasm touches its nucleus too, but is not inside it.
        for number, box in enumerate(ndimage.find_objects(pieces), 1):
            if shared[number] > _ENCLOSED * whole[number]:
                piece = pieces[box] == number
                shared[number] -= 2 * (ndimage.binary_fill_holes(piece) & ~piece & rim[box]).sum()
        within = (shared > _ENCLOSED * whole)[pieces]
        return np.asarray(ndimage.binary_dilation(within, iterations=2) & (self.strokes != 1))
