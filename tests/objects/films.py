"""Generated films of cells that wander, divide, enter and leave."""

from itertools import count

import numpy as np
from skimage.draw import disk


def film(seed, frames=20, cells=60, side=300, radius=8, step=2.5, drift=0, missed=0):
    """Labels numbered by track, and each daughter's parent. `step` is a deviation in pixels."""
    random, numbers = np.random.default_rng(seed), count(1)
    alive = {
        next(numbers): (random.uniform(-30, side + 30, 2), radius * random.uniform(0.8, 1.1))
        for _ in range(cells)
    }
    labels, parents = np.zeros((frames, side, side), np.int32), {}
    for frame in labels:
        places, sizes = (np.array(part) for part in zip(*alive.values(), strict=True))
        for _ in range(30):  # Cells push each other aside.
            offsets = places[:, None] - places
            distances = np.linalg.norm(offsets, axis=-1) + np.eye(len(places))
            pressure = (sizes[:, None] + sizes - distances).clip(0) / distances
            places += (offsets * pressure[..., None]).sum(axis=1) / 3
        shift, following = random.normal(0, drift, 2), {}
        for number, place, size in zip(alive, places, sizes, strict=True):
            if random.random() >= missed:
                frame[disk(place, size, shape=frame.shape)] = number
            place = place + shift + random.normal(0, step, 2)
            if size > radius and random.random() < 0.05:
                way = random.normal(size=2)
                for side_of in -1, 1:
                    parents[daughter := next(numbers)] = number
                    offset = side_of * 0.8 * size * way / np.linalg.norm(way)
                    following[daughter] = place + offset, size * random.uniform(0.65, 0.77)
            else:
                following[number] = place, min(size * 1.015, 1.2 * radius)
        alive = following
    return labels, parents


def links(labels, parents, names):
    """Each step of a track, and each division, with objects named by the labels `names`."""
    steps, divisions, last = set(), set(), {}
    for time, (frame, named) in enumerate(zip(labels, names, strict=True)):
        numbers, first = np.unique(frame, return_index=True)
        for number, name in zip(numbers[1:], named.flat[first[1:]], strict=True):
            if number in last and last[number][0] == time - 1:
                steps.add((last[number], (time, name)))
            elif number not in last and last.get(parents.get(number), [None])[0] == time - 1:
                divisions.add((last[parents[number]], (time, name)))
            last[number] = time, name
    return steps, divisions


def scores(tracks, truth, parents):
    """The F1 of the steps and of the divisions."""
    pairs = zip(
        links(tracks.labels, tracks.parents, truth), links(truth, parents, truth), strict=True
    )
    return [2 * len(found & true) / (len(found) + len(true)) for found, true in pairs]
