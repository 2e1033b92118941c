"""The image models against slow, plain statements of what they compute."""

from itertools import product

import numpy as np
import pytest
from scipy import ndimage, sparse
from skimage import measure

from napari_divmbest import Energy
from napari_divmbest.arrays import block_means, pieces_at
from napari_divmbest.candidates.superpixels import on_regions
from napari_divmbest.evidence.contrast import (
    OFFSETS,
    boundary_weights,
    ends,
    squared_differences,
)
from napari_divmbest.evidence.description import Resolution
from napari_divmbest.evidence.filters import blur, derivatives_into
from napari_divmbest.evidence.forest import Forest
from napari_divmbest.evidence.geodesics import geodesic, path_lengths


@pytest.mark.parametrize(("shape", "spacing"), [((20, 33), (1, 2)), ((3, 9, 14), (4, 1, 1))])
def test_blur_is_a_binomial_filter_with_holes(shape, spacing):
    image = expected = np.random.default_rng(0).random(shape, np.float32)
    for axis, step in enumerate(spacing):
        taps = np.zeros(16 // step + 1)
        taps[:: 4 // step] = np.array([1, 4, 6, 4, 1]) / 16
        expected = ndimage.correlate1d(expected, taps, axis, mode="nearest")
    assert np.allclose(blur(image, [4], spacing), expected, atol=1e-6)


@pytest.mark.parametrize("spacing", [(1, 2), (3, 1, 1)])
def test_derivatives_of_a_quadratic(spacing):
    random, ndim = np.random.default_rng(0), len(spacing)
    hessian, gradient = random.normal(size=(ndim, ndim)), random.normal(size=ndim)
    hessian += hessian.T
    places = (np.moveaxis(np.indices((9,) * ndim), 0, -1) - 4) * spacing
    image = ((places @ hessian) * places).sum(axis=-1) / 2 + places @ gradient
    out = np.empty((3, *image.shape), np.float32)
    found = derivatives_into(out, image.astype(np.float32), 2, spacing)[:, *[4] * ndim]
    curvatures = 4 * np.linalg.eigvalsh(hessian)
    mean, spread = curvatures.mean(), curvatures.std()
    assert np.allclose(
        found, [2 * np.linalg.norm(gradient), mean + spread, mean - spread], atol=1e-3
    )


@pytest.mark.parametrize("shape", [(12, 15), (4, 6, 7)])
def test_geodesic_distances_are_close_to_dijkstras(shape):
    colours = np.random.default_rng(0).random((2, *shape), np.float32)
    lengths = path_lengths(colours, np.ones(2, np.float32), [1] * len(shape))
    nodes = np.arange(colours[0].size).reshape(shape)
    graph = sparse.lil_array((nodes.size, nodes.size))
    for plane, offset in zip(lengths, OFFSETS[len(shape)], strict=True):
        first, second = ends(offset)
        graph[nodes[first].ravel(), nodes[second].ravel()] = plane[first].ravel()
    exact = sparse.csgraph.dijkstra(graph, directed=False, indices=50)
    found = geodesic(nodes == 50, lengths).ravel()
    assert (found >= exact - 1e-4).all()
    assert found.sum() < 1.01 * exact.sum()


def test_the_forest_learns_what_no_single_feature_shows():
    features = np.random.default_rng(0).integers(-128, 128, (5, 3001), np.int8)
    truth = np.where(features[3] > 60, 2, (features[1] > 0) ^ (features[4] > 0))
    members = [np.flatnonzero(truth[:1500] == index) for index in range(3)]
    forest = Forest.fit(
        [features[:, at] for at in members], np.array([1, 2, 3, 4]), groves=4, smallest=1, bag=256
    )
    assert (forest.costs(features).argmin(axis=0) == truth)[1500:].mean() > 0.95


def test_block_means_cope_with_a_ragged_border():
    assert block_means(np.arange(6).reshape(2, 3), (2, 2)).tolist() == [[2, 3.5]]


def test_an_energy_on_regions_equals_that_on_their_pixels():
    random = np.random.default_rng(0)
    energy = Energy.grid(
        random.integers(9, size=(5, 6, 3)), random.integers(9, size=(4, 5, 6)), OFFSETS[2]
    )
    regions = random.integers(4, size=(5, 6))
    small = on_regions(energy, regions)
    for labels in map(np.array, product(range(3), repeat=4)):
        assert small(labels) == energy(labels[regions])


@pytest.mark.parametrize("shape", [(1, 9), (14, 17), (5, 6, 7)])
def test_pieces_are_the_connected_components_that_hold_the_pixels(shape):
    random = np.random.default_rng(0)
    for _ in range(30):
        labels = random.integers(3 * len(shape) - 3, size=shape, dtype=np.uint8)
        pixels = random.integers(labels.size, size=4)
        components = measure.label(labels + 1, connectivity=len(shape))
        order = list(dict.fromkeys(components.take(pixels)))
        expected = sum((components == piece) * number for number, piece in enumerate(order, 1))
        assert np.array_equal(pieces_at(labels, pixels), expected)


@pytest.mark.parametrize("shape", [(1, 5), (6, 1), (4, 7), (3, 4, 5)])
def test_squared_differences_are_zero_where_an_edge_leaves_the_grid(shape):
    random, offsets = np.random.default_rng(0), OFFSETS[len(shape)]
    colours = random.random((2, *shape), np.float32)
    gains = random.random((len(offsets), 2), np.float32)
    expected = np.zeros((len(offsets), *shape))
    for plane, offset, gain in zip(expected, offsets, gains, strict=True):
        first, second = ends(offset)
        plane[first] = np.tensordot(gain, (colours[:, *first] - colours[:, *second]) ** 2, 1)
    assert np.allclose(squared_differences(colours, offsets, gains), expected, atol=1e-6)


def test_an_outline_is_cheaper_than_texture_of_the_same_contrast():
    image = np.zeros((1, 64, 128), np.float32)
    image[:, :, 32:64] = 1
    image[:, :, 80:] = np.random.default_rng(0).integers(2, size=(64, 48))
    flat = Resolution(image, (1, 1), None).flatness()
    across = boundary_weights(flat, (1, 1), (10, 100, 100))[0]
    steps = np.diff(image[0, :, 96:]) != 0
    assert across[:, 31].max() < across[:, 96:-1][steps].mean() < across[:, 8].min()
