"""The scribble tools that we compare with. Each takes a `Case` and returns one label array."""

import numpy as np
from skimage import feature, filters, segmentation, util
from sklearn.ensemble import RandomForestClassifier


def _features(case):
    return feature.multiscale_basic_features(
        case.image, sigma_min=1, sigma_max=8, channel_axis=case.channel_axis, workers=1
    )


def _trees(features, scribbles):
    samples = [one[marks > 0] for one, marks in zip(features, scribbles, strict=True)]
    classes = [marks[marks > 0] for marks in scribbles]
    return RandomForestClassifier(100, random_state=0).fit(np.vstack(samples), np.hstack(classes))


def _predicted(trees, features):
    return trees.predict(features.reshape(-1, features.shape[-1])).reshape(features.shape[:-1])


def forest(case):
    """Pixel classification in the manner of ilastik: multi-scale features and 100 trees."""
    features = _features(case)
    labels = _predicted(_trees([features], [case.scribbles]), features)
    return np.where(case.scribbles > 0, case.scribbles, labels)


def forest_of(taught):
    """The same forest, taught on these cases, as a peer for others."""
    trees = _trees(map(_features, taught), [case.scribbles for case in taught])
    return lambda case: _predicted(trees, _features(case))


def grabcut(case):
    """OpenCV's grabCut, five iterations. Two classes in 2D, with 2 as the object."""
    import cv2

    image = case.image if case.channel_axis else np.dstack([case.image] * 3)
    states = np.array([cv2.GC_PR_BGD, cv2.GC_BGD, cv2.GC_FGD], np.uint8)
    mask = states[case.scribbles]
    cv2.setRNGSeed(0)
    cv2.grabCut(np.ascontiguousarray(image), mask, None, None, None, 5, cv2.GC_INIT_WITH_MASK)
    return np.where(np.isin(mask, (cv2.GC_FGD, cv2.GC_PR_FGD)), 2, 1)


def random_walker(case):
    return segmentation.random_walker(
        util.img_as_float(case.image), case.scribbles, mode="bf", channel_axis=case.channel_axis
    )


def watershed(case):
    """Seeded watershed on a smoothed Sobel gradient."""
    channels = np.moveaxis(case.image, -1, 0) if case.channel_axis else [case.image]
    gradient = sum(filters.sobel(filters.gaussian(channel, 1)) for channel in channels)
    return segmentation.watershed(gradient, case.scribbles)


def peers_for(case):
    """The peers that can take this case, by name."""
    peers = {"forest": forest, "watershed": watershed}
    if case.scribbles.ndim == 2:
        peers["random walker"] = random_walker
        if case.scribbles.max() == 2:
            peers["grabCut"] = grabcut
    return peers
