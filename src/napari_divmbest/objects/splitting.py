"""From classes to candidates for separate objects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from threading import Event

import numpy as np

from ..arrays import Array
from ..cancellation import check_cancelled
from .classified import Classified
from .clues import Clues, gauge_of
from .finishing import finish
from .networks import Networks, shipped
from .proposals import LIKELIEST, Proposals
from .splitter import Gauge, Separation, Splitter, Way
from .trees import grow_trees

WAYS = (
    LIKELIEST,
    Way("fewer splits", 0.4, 2, trend=-1),
    Way("more splits", 0.15, 0, trend=1),
    Way("hardly split", 0, 3, (2,)),
    Way("faint ones too", 0.2, 0.6, (1,), adds=True),
    Way("within the classes", 0.1, 1, (2,)),
    Way("by looks", 0.2, 0.6, (0,)),
    Way("only the sure ones", 0.7, 0.6),
    Way("within the second classes", 0.2, 0.6, (3,)),
    Way("most splits", 0.05, -0.3, trend=1),
)


@dataclass(frozen=True, eq=False)
class _Judged:
    """One class's regions, and the chance that each is an object."""

    clues: Clues
    gauge: Gauge
    norms: Array
    proposals: Proposals
    chances: Array

    @classmethod
    def of(
        cls, clues: Clues, gauge: Gauge, norms: Array | None, nets: Networks, cancel: Event | None
    ) -> "_Judged":
        check_cancelled(cancel)
        proposals = Proposals.of(grow_trees(clues, gauge, nets.merging), gauge)
        check_cancelled(cancel)
        chances = proposals.chances(proposals.traits, nets.alone)
        norms = proposals.norms(chances, norms)
        chances = proposals.chances(proposals.in_context(chances, norms), nets.in_context)
        return cls(clues, gauge, norms, proposals, chances)

    def objects(self, way: Way) -> Array:
        regions = self.proposals.answer(self.chances, way)
        return finish(self.proposals.painted(regions), self.clues)


def learn_objects(
    image: Classified, m: int, cancel: Event | None = None, networks: Networks | None = None
) -> tuple[Splitter, Separation]:
    """Up to `m` distinct candidates, and what gives the same ones on other images."""
    nets = networks or shipped()
    judged = [_Judged.of(clues, gauge_of(clues), None, nets, cancel) for clues in image.clues()]
    distinct: dict[Way, tuple[Array, Array]] = {}
    for way, found in zip(WAYS, _candidates(image, judged, WAYS, cancel), strict=True):
        is_true = not way.trend or way.trend * (len(found[1]) - len(distinct[LIKELIEST][1])) > 0
        if is_true and not any(np.array_equal(found[0], one) for one, _ in distinct.values()):
            distinct[way] = found
        if len(distinct) == m:
            break
    gauges, norms = tuple(one.gauge for one in judged), tuple(one.norms for one in judged)
    splitter = Splitter(gauges, norms, tuple(distinct))
    return splitter, _separation(list(distinct.values()), splitter.ways)


def split_objects(
    image: Classified,
    splitter: Splitter,
    candidates: Sequence[int] | None = None,
    cancel: Event | None = None,
) -> Separation:
    """Those of the splitter's candidates, by default all."""
    count = len(splitter.ways)
    if candidates is not None and not candidates:
        raise ValueError("choose at least one candidate")
    for index in candidates or ():
        if not 0 <= index < count:
            raise ValueError(f"the model has {count} candidates for objects, not {index + 1}")
    ways = splitter.ways if candidates is None else [splitter.ways[i] for i in candidates]
    taught = zip(image.clues(), splitter.gauges, splitter.norms, strict=True)
    judged = [_Judged.of(*one, shipped(), cancel) for one in taught]
    return _separation(list(_candidates(image, judged, ways, cancel)), ways)


def _candidates(
    image: Classified, judged: Sequence[_Judged], ways: Sequence[Way], cancel: Event | None
) -> Iterator[tuple[Array, Array]]:
    for way in ways:
        check_cancelled(cancel)
        yield image.combined([one.objects(way) for one in judged])


def _separation(found: Sequence[tuple[Array, Array]], ways: Sequence[Way]) -> Separation:
    labels, classes = zip(*found, strict=True)
    return Separation(np.array(labels), list(classes), [way.name for way in ways])
