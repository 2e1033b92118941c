"""Finding the labelings of candidates."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from threading import Event

import numpy as np

from ..arrays import Array, interior, pieces_at, shrink
from ..energy import Energy
from ..energy.measure_names import per_node
from ..evidence.gathering import Evidence
from ..inference import WarmStart, diverse, ladder, minimize, reusing_memory
from ..inference.cooperative import freeze
from ..settings import Settings
from ..threads import parallel_map
from .energies import NAT, Guide, learn_discounts, plain_energy
from .readings import is_one_energy
from .recipe import Candidate, Recipe
from .superpixels import on_regions, split_by_strokes

_FREE_CELLS = 2  # how far an outline may move from that of the coarse answer
_MOST_REWARD = 6  # nats. No cost of a head is above 8, where one class would take everything.
_MOST_PIXELS_WITH_KEPT_FLOW = 2**19


def side_by_side(pixels: int) -> int:
    """The most energies that are solved at once, which a large image has no room for."""
    return 8 if pixels <= 2**21 else 2 if pixels <= 2**23 else 1


@dataclass(frozen=True, eq=False)
class Answer:
    candidate: Candidate
    labels: Array  # class indices
    energy: float  # in nats, under the candidate's recipe


@dataclass(eq=False)
class Pool:
    """The energies that recipes make of one image's evidence. Each candidate is solved once."""

    evidence: Evidence
    settings: Settings
    # For each cooperative reading, its edge groups' slopes. Solving adds those that are missing.
    discounts: dict[str, Array] = field(default_factory=dict)
    flows: dict[Hashable, WarmStart] = field(default_factory=dict)  # of earlier coarse cuts
    _answers: dict[Candidate, Answer] = field(default_factory=dict, init=False)
    _coarse: "Pool | None" = field(default=None, init=False)
    _regions: Array | None = field(default=None, init=False)

    @property
    def coarse(self) -> "Pool":
        """A stand-in that is quick to solve: half the resolution, plain edges, no superpixels."""
        if self._coarse is None:
            self._coarse = replace(self, evidence=self.evidence.coarsened())
        return self._coarse

    @property
    def regions(self) -> Array | None:
        """Each pixel's superpixel, if the settings ask for them."""
        evidence, count = self.evidence, self.settings.superpixels
        if self._regions is None and count and not evidence.is_coarse:
            self._regions = split_by_strokes(evidence.image.superpixels(count), evidence.strokes)
        return self._regions

    @property
    def has_ladder(self) -> bool:
        """Whether one ladder of cuts gives the labelings at all rewards."""
        return self.evidence.class_count == 2 and self.regions is None

    def at_diversity(self, diversity: float) -> "Pool":
        return replace(self, settings=replace(self.settings, diversity=diversity))

    def with_strokes(self, strokes: Array) -> "Pool":
        """The same costs under other constraints."""
        changed = replace(self, evidence=replace(self.evidence, strokes=strokes))
        few = shrink(strokes, self.evidence.image.factors, np.maximum)
        changed._coarse = replace(self, evidence=replace(self.coarse.evidence, strokes=few))
        return changed

    def solve(self, candidates: Sequence[Candidate], cancel: Event | None) -> list[Answer]:
        fresh = [one for one in dict.fromkeys(candidates) if one not in self._answers]
        lanes = side_by_side(self.evidence.strokes.size)
        if lanes > 1:  # A larger image has no room to hold them.
            heads = (key for one in fresh for key in one.recipe.heads)
            self.evidence = self.evidence.with_heads(heads)
        if guided := [one for one in fresh if self._is_guided(one.recipe)]:
            self.coarse.solve(guided, cancel)
        families: dict[object, list[Candidate]] = {}
        # Cooperative ones take longest, so they start first.
        for one in sorted(fresh, key=lambda one: not one.recipe.cooperative):
            # One family at a time may search for a reading's discounts.
            together = self._is_cooperative(one.recipe) or one.alternative is not None
            together = together or (self.has_ladder and one not in guided)
            families.setdefault(one.recipe if together else one, []).append(one)

        def answer(lane: int) -> None:
            for family in list(families.values())[lane::lanes]:
                for group in [[one] for one in family] if family[0] in guided else [family]:
                    self._solve_together(group, cancel)

        self.evidence.grid.flatness()  # now, while it can have all the threads
        with reusing_memory():
            parallel_map(answer, range(min(lanes, len(families))))
        return [self._answers[one] for one in candidates]

    def energy(self, recipe: Recipe, cancel: Event | None, guide: Guide | None = None) -> Energy:
        """On pixels. A cooperative one has its discounts held fixed."""
        settings, is_cooperative = self.settings, self._is_cooperative(recipe)
        markup = recipe.markup if is_cooperative else 1
        plain = plain_energy(self.evidence, recipe, settings.smoothness, markup, guide)
        if not is_cooperative:
            return plain
        groups = self.evidence.image.edge_groups(settings.groups)
        if recipe.reading not in self.discounts:
            self.discounts[recipe.reading] = learn_discounts(plain, groups, settings, cancel)
        return freeze(plain, groups, self.discounts[recipe.reading], rounded=True)

    def rung(self, reward: float) -> int:
        """A reward as the slope of `ladder`, which pays for label 1."""
        return self._slope(-reward if self.evidence.outer else reward)

    def tidied(self, labels: Array, recipe: Recipe) -> Array:
        """For a connected recipe, give each object that holds no stroke to the nearest class."""
        if not recipe.connected:
            return labels
        evidence, outer = self.evidence, self.evidence.outer
        touched = np.flatnonzero((evidence.strokes != 0) & (evidence.strokes != outer + 1))
        is_dropped = (pieces_at(labels, touched) == 0) & (labels != outer)
        if evidence.class_count == 2:
            return np.asarray(labels ^ is_dropped)
        distances = evidence.costs["distance"]
        distances = distances if evidence.is_coarse else evidence.image.enlarged(distances)
        kept, nearest = labels.copy(), distances[:, is_dropped].argmin(axis=0)
        kept[is_dropped] = np.where(nearest == labels[is_dropped], outer, nearest)
        return kept

    def _is_guided(self, recipe: Recipe) -> bool:
        is_halved = not self.evidence.is_coarse and max(self.evidence.image.factors) > 1
        return is_halved and not recipe.exact and self.regions is None

    def _is_cooperative(self, recipe: Recipe) -> bool:
        return (recipe.cooperative or self.settings.thin) and not self.evidence.is_coarse

    def _slope(self, reward: float) -> int:
        """A reward in the energies' units, scaled by the diversity setting."""
        nats = reward * self.settings.diversity
        if self.evidence.weighings and not is_one_energy(self.settings):
            nats = min(max(nats, -_MOST_REWARD), _MOST_REWARD)
        return round(NAT * nats)

    def _charges(self, reward: float) -> Array:
        """What a reward adds to the cost of each class."""
        slope = self._slope(reward)
        charged = (np.arange(self.evidence.class_count) == self.evidence.outer) == (slope > 0)
        charges: Array = charged * np.int32(abs(slope))
        return charges

    def _solve_together(self, group: list[Candidate], cancel: Event | None) -> None:
        recipe = group[0].recipe
        guide = self._guide(group[0]) if self._is_guided(recipe) else None
        energy = self.energy(recipe, cancel, guide)
        if group[0].alternative is not None:
            labelings = self._alternatives(energy, group, cancel)
        elif self.has_ladder:
            labelings = self._nested(energy, group, cancel)
        else:
            labelings = [self._minimum(energy, one.reward, cancel) for one in group]
        labelings = [self.tidied(labels, recipe) for labels in labelings]
        values = energy.values(np.reshape(labelings, (len(group), -1)))
        for candidate, labels, value in zip(group, labelings, values, strict=True):
            self._answers[candidate] = Answer(candidate, labels, value / NAT)

    def _guide(self, candidate: Candidate) -> Guide:
        image = self.evidence.image
        reach = [_FREE_CELLS * (factor > 1) for factor in image.factors]
        inner = interior(self.coarse._answers[candidate].labels, reach)
        return Guide(image.enlarged(inner), self._charges(candidate.reward))

    def _nested(self, energy: Energy, group: list[Candidate], cancel: Event | None) -> list[Array]:
        slopes = [self.rung(candidate.reward) for candidate in group]
        rungs, key = sorted(set(slopes)), group[0].recipe.reading
        # Guided cuts are too short to gain from an earlier flow. Taking it out keeps it from a
        # solve on another thread.
        is_small = self.evidence.strokes.size <= _MOST_PIXELS_WITH_KEPT_FLOW
        warm = self.flows.pop(key, WarmStart()) if self.evidence.is_coarse and is_small else None
        ranks = ladder(energy, rungs, cancel=cancel, warm=warm)
        if warm:
            self.flows[key] = warm
        return [(ranks <= rungs.index(slope)).view(np.uint8) for slope in slopes]

    def _minimum(self, energy: Energy, reward: float, cancel: Event | None) -> Array:
        if reward:
            energy = energy.with_unary(energy.unary + self._charges(reward))
        return self._on_pixels(minimize(self._on_nodes(energy), cancel=cancel).labels)

    def _alternatives(
        self, energy: Energy, group: list[Candidate], cancel: Event | None
    ) -> list[Array]:
        settings, energy = self.settings, self._on_nodes(energy)
        sizes = None if self.regions is None else np.bincount(self.regions.reshape(-1))
        found = diverse(
            energy,
            settings.m,
            self._slope(group[0].reward),
            settings.method,
            k=min(settings.k, settings.m) or None,
            measure=per_node(settings.measure, energy.neighbours.nodes, sizes),
            keep_map=settings.keep_map,
            cancel=cancel,
        )
        return [self._on_pixels(found.labels[candidate.alternative]) for candidate in group]

    def _on_nodes(self, energy: Energy) -> Energy:
        if self.regions is None:
            return energy
        if energy.cooperation is not None:
            raise ValueError(
                "with more than two classes, thin structures cannot be kept on superpixels: set "
                "superpixels to 0"
            )
        return on_regions(energy, self.regions)

    def _on_pixels(self, labels: Array) -> Array:
        return labels if self.regions is None else labels.take(self.regions)


def as_values(answers: Sequence[Answer], classes: Array) -> Array:
    """The labelings, stacked, in the classes' own values."""
    values = np.empty((len(answers), *answers[0].labels.shape), classes.dtype)
    for row, answer in zip(values, answers, strict=True):
        row[:] = class_values(answer.labels, classes)
    return values


def class_values(labels: Array, classes: Array) -> Array:
    """`classes[labels]`. They are mostly 1, 2, ..., and adding is many times as fast."""
    if int(classes[-1]) - int(classes[0]) == len(classes) - 1:
        return np.asarray(labels.astype(classes.dtype, copy=False) + classes[0])
    return classes.take(labels)
