"""Energy, minimize and diverse: a refusal, or an answer that enumeration agrees with."""

from itertools import combinations, product

import numpy as np

from napari_divmbest import Energy, diverse, minimize
from napari_divmbest.energy.measure_names import as_measure
from napari_divmbest.energy.measures import Hamming, NodeDiversity, NodeSplitDiversity
from napari_divmbest.inference import WarmStart, ladder

from .inputs import may_refuse, numbers, pick, relaid, spoil_one

NAMES = ["label_cost", "label_transitions", "hamming_ball", "hamming+2*label_cost,hamming_ball"]


def grid_edges(shape, offsets):
    """The edges inside a grid, and the place of each in the raveled weights."""
    nodes = np.arange(np.prod(shape))
    ends = np.stack(np.unravel_index(nodes, shape), -1) + offsets[:, None]
    direction, first = np.nonzero(((ends >= 0) & (ends < shape)).all(axis=-1))
    second = np.ravel_multi_index(tuple(ends[direction, first].T), shape)
    return np.stack([first, second], axis=1), direction * len(nodes) + first


def random_offsets(rng, ndim):
    offsets = rng.integers(-1, 2, (rng.integers(0, 6), ndim)) * pick(rng, [1, 1, 1, 2, 7, 2**40])
    return offsets[offsets.any(axis=1)]


class Case:
    """A tiny energy's arguments, and its value in Python's own numbers."""

    def __init__(self, rng, most_labelings, metrics=True):
        self.labels = pick(rng, [1, 2, 2, 2, 3, 3, 4, 5])
        shape = tuple(rng.integers(1, 5, rng.integers(1, 4)).tolist())
        while max(self.labels, 2) ** int(np.prod(shape)) > most_labelings:
            shape = tuple(rng.integers(1, 4, rng.integers(1, 4)).tolist())
        self.nodes = int(np.prod(shape))
        unary = numbers(rng, (*shape, self.labels), signed=True)
        if unary.dtype.kind == "f":
            unary[rng.random(unary.shape) < pick(rng, [0, 0, 0.2])] = np.inf
        if rng.random() < 0.5:
            offsets = random_offsets(rng, len(shape))
            weights = numbers(rng, (len(offsets), *shape))
            self.edges, places = grid_edges(shape, offsets)
            self.make, given = Energy.grid, {"unary": unary, "offsets": offsets}
        else:
            self.edges = rng.integers(0, self.nodes, (rng.integers(0, 3 * self.nodes), 2))
            weights, places = numbers(rng, len(self.edges)), slice(None)
            self.make = Energy.graph
            given = {"unary": unary.reshape(self.nodes, -1), "edges": self.edges}
        given["weights"], metric = weights, 1 - np.eye(self.labels, dtype=int)
        if metrics and rng.random() < 0.4:
            upper = np.triu(numbers(rng, metric.shape), 1)
            given["metric"] = metric = upper + upper.T
        self.arguments = {name: relaid(rng, array) for name, array in given.items()}
        self.unary = unary.reshape(self.nodes, -1).tolist()
        self.weights, self.metric = weights.ravel()[places].tolist(), metric.tolist()

    def terms(self, labels):
        edges = zip(self.edges.tolist(), self.weights, strict=True)
        return [costs[label] for costs, label in zip(self.unary, labels, strict=True)] + [
            weight * self.metric[labels[a]][labels[b]] for (a, b), weight in edges
        ]

    def labelings(self):
        return list(product(range(self.labels), repeat=self.nodes))


def slack(*terms):
    """Nothing for integers; the solvers' promise for floats."""
    return 0 if all(isinstance(term, int) for term in terms) else 1e-6 * sum(map(abs, terms))


def check_result(value, terms, best_terms, bound, exact):
    optimum, allowed = sum(best_terms), slack(value, *terms, *best_terms)
    assert np.isfinite(float(value)), value
    assert abs(value - sum(terms)) <= allowed, (value, terms)
    assert bound is None or bound <= optimum + allowed, (bound, optimum)
    assert not exact or sum(terms) <= optimum + allowed, (value, optimum)


def fuzz_minimize(rng):
    case = Case(rng, 300)
    with may_refuse(is_spoiled := spoil_one(rng, case.arguments, 0.3)):
        result = minimize(case.make(**case.arguments), bound=rng.random() < 0.5)
        if not is_spoiled:
            best = min(map(case.terms, case.labelings()), key=sum)
            terms = case.terms(result.labels.ravel().tolist())
            check_result(result.energy, terms, best, result.bound, result.exact)


def random_request(rng, shape, labels, most):
    """Keyword arguments for `diverse`."""
    m, method = int(rng.integers(1, most + 1)), pick(rng, ["joint", "greedy", "clique"])
    upper = np.triu(numbers(rng, (labels, labels), signed=True), 1)
    measures = [
        *["hamming"] * 4,
        Hamming(relaid(rng, numbers(rng, shape))),
        NodeSplitDiversity(upper + upper.T),
        NodeDiversity(lambda labelings: np.ptp(labelings, axis=0)),
        *(NAMES if method == "greedy" else []),
    ]
    return {
        "m": m,
        "diversity": pick(rng, [0, 1, 3, 0.7, 50, numbers(rng, 1)[0]]),
        "method": method,
        "k": int(rng.integers(1, m + 1)) if method == "clique" and rng.random() < 0.5 else None,
        "measure": pick(rng, measures),
        "keep_map": rng.random() < 0.2,
    }


def fuzz_diverse(rng):
    case = Case(rng, 27)
    with may_refuse():
        energy = case.make(**case.arguments)
        request = random_request(rng, energy.shape, case.labels, 4)
        with may_refuse(is_spoiled := spoil_one(rng, request)):
            result = diverse(energy, **request, bound=rng.random() < 0.3)
            if not is_spoiled:
                check_diverse(case, energy, request, result)


def check_diverse(case, energy, request, result):
    m, measure = request["m"], as_measure(request["measure"])
    diversity = np.asarray(request["diversity"]).item()

    def terms(labelings):
        reward = diversity * measure.value(energy, np.array(labelings))
        return [term for labels in labelings for term in case.terms(labels)] + [-reward]

    assert result.labels.shape == (m, *energy.shape)
    best = found = terms(result.labels.reshape(m, -1).tolist())
    if result.bound is not None and not request["keep_map"] and len(case.labelings()) ** m <= 729:
        best = min(map(terms, product(case.labelings(), repeat=m)), key=sum)
    check_result(result.objective, found, best, result.bound, result.exact)


def random_cooperation(rng, energy):
    """Keyword arguments for `Energy.cooperative`."""
    count = int(rng.integers(1, 5))
    groups = relaid(rng, rng.integers(-1, count, (*energy.weights.shape, 2)))
    if rng.random() < 0.2:
        return {"groups": groups, "function": pick(rng, ["sqrt", "log", np.cbrt])}
    thresholds = pick(rng, [numbers(rng, count), 9 * rng.random(count), np.full(count, np.inf)])
    return {"groups": groups, "thresholds": thresholds, "slope": pick(rng, [0, 1, 0.1, 1 / 3])}


def fuzz_cooperative(rng):
    case = Case(rng, 100, metrics=False)
    with may_refuse():
        plain = case.make(**case.arguments)
        arguments = random_cooperation(rng, plain)
        with may_refuse(spoil_one(rng, arguments)):
            energy = plain.cooperative(**arguments)
            result = minimize(energy, search=pick(rng, ["auto", "greedy", "exact"]))
            every = np.array(case.labelings(), energy.label_dtype)
            values = energy.values(every)
            best = every[np.argmin(values)].tolist()
            allowed = slack(0.0, *case.terms(best), *case.terms(result.labels.ravel().tolist()))
            assert abs(result.energy - energy(result.labels)) <= allowed
            assert result.bound is None or result.bound <= min(values) + allowed
            assert not result.exact or result.energy <= min(values) + allowed
            several = diverse(energy, **random_request(rng, energy.shape, case.labels, 3))
            assert np.isfinite(float(several.objective))


def fuzz_large(rng):
    """Too large to enumerate, but large enough for threads: two ways to one answer must agree."""
    ndim, labels = int(rng.integers(1, 4)), pick(rng, [2, 2, 3, 6])
    side = pick(rng, [300, 3000, 150_000]) ** (1 / ndim)
    shape = tuple(rng.integers(1, 1.4 * side, ndim).tolist())
    offsets, kinds = random_offsets(rng, ndim), pick(rng, [["i4"], ["i8"], ["f8"]])
    unary = rng.integers(0, pick(rng, [3, 100]), (*shape, labels)).astype(kinds[0])
    weights = rng.integers(0, pick(rng, [2, 10, 40]), (len(offsets), *shape)).astype(kinds[0])
    edges, places = grid_edges(shape, offsets)
    grid = Energy.grid(unary, weights, offsets)
    graph = Energy.graph(unary.reshape(-1, labels), edges, weights.ravel()[places])
    warm = WarmStart()
    minimize(Energy.grid(rng.permuted(unary, axis=-1), weights, offsets), warm=warm)
    result = minimize(grid)
    assert np.array_equal(result.labels, minimize(grid, warm=warm).labels)
    assert result.energy == graph(result.labels.ravel())
    if labels == 2:
        assert np.array_equal(result.labels.ravel(), minimize(graph).labels)
        assert np.array_equal(result.labels, ladder(grid, [-9, -1, 0, 2, 5]) <= 2)
    if result.labels.size < 5000:
        joint = diverse(grid, 3, 4)
        distance = sum(np.count_nonzero(a != b) for a, b in combinations(joint.labels, 2))
        assert joint.objective == sum(map(grid, joint.labels)) - 4 * distance
        assert joint.objective <= diverse(grid, 3, 4, "greedy").objective
        cooperative = grid.cooperative(**random_cooperation(rng, grid))
        assert np.isfinite(minimize(cooperative, search="greedy").energy)
