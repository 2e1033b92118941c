"""segment: a refusal, or different candidates that all keep to the scribbles."""

from dataclasses import fields

import numpy as np

from napari_divmbest import Settings, segment

from .inputs import may_refuse, numbers, pick, relaid, spoil_one

NEED_A_DOWNLOAD = {"features", "network"}


def random_settings(rng):
    settings = {}
    for field in fields(Settings):
        limits = field.metadata
        if field.name in NEED_A_DOWNLOAD or rng.random() > 0.2:
            continue
        if "choices" in limits:
            settings[field.name] = pick(rng, list(limits["choices"]))
        elif "min" in limits:
            ends = [limits["min"], limits["min"] + limits["step"], limits["max"]]
            settings[field.name] = pick(rng, ends)
        elif isinstance(field.default, bool):
            settings[field.name] = not field.default
    if "measure" in settings or "k" in settings:
        settings["method"] = "greedy" if "measure" in settings else "clique"
    if settings.get("method") == "clique":
        settings["m"] = int(rng.integers(1, 5))
    return settings


def random_image(rng, shape):
    image = numbers(rng, shape, signed=True)
    if rng.random() < 0.15:
        image[...] = image.flat[0]
    elif rng.random() < 0.5:
        image = np.sort(image, axis=rng.integers(len(shape)))
    if image.dtype.kind == "f":
        image[rng.random(shape) < pick(rng, [0, 0, 0.05, 0.9])] = pick(rng, [np.nan, np.inf])
    return image


def fuzz_segment(rng):
    shape = tuple(pick(rng, [1, 2, 3, 7, 16, 33]) for _ in range(pick(rng, [2, 2, 3])))
    axis = pick(rng, [None, 0, -1])
    image = random_image(rng, shape if axis is None else (pick(rng, [1, 2, 3, 4, 9]), *shape))
    dtype = np.dtype(pick(rng, ["u1", "i4", "i8", "u8", ">u2"]))
    values = np.array([1, 2, 77, np.iinfo(dtype).max, 5][: pick(rng, [2, 2, 3, 5])], dtype)
    scribbles = rng.choice(values, shape)
    scribbles[rng.random(shape) > pick(rng, [0.02, 0.1, 0.5, 1])] = 0
    arguments = {
        "image": relaid(rng, np.moveaxis(image, 0, axis or 0)),
        "scribbles": relaid(rng, scribbles),
        "channel_axis": axis,
        "spacing": pick(rng, [None, 10.0 ** rng.integers(-1, 2, len(shape)), None]),
        **random_settings(rng),
    }
    if rng.random() < 0.1:
        arguments["spacing"] = 10.0 ** rng.integers(-12, 12, len(shape))
    if rng.random() < 0.15:
        arguments["scores"] = random_image(rng, (len(values), *shape))
    with may_refuse(is_spoiled := spoil_one(rng, arguments)):
        result = segment(**arguments)
        if is_spoiled:
            return
        assert 1 <= len(result.labels) <= arguments.get("m", 5)
        assert len({labels.tobytes() for labels in result.labels}) == len(result.labels)
        assert np.isfinite(result.energies).all()
        for labels in *result.labels, *result.with_diversity(pick(rng, [0, 0.5, 4])):
            assert np.array_equal(labels[scribbles > 0], scribbles[scribbles > 0])
            assert np.isin(labels, result.classes).all()
