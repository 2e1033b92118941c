import numpy as np
import pytest
from scipy.stats import multivariate_normal

from napari_divmbest.candidates.paper import paper_energy
from napari_divmbest.evidence.cues.colour import Colour


def test_weights_follow_section_3():
    colours = np.array([[[0, 0], [0, 2]]], np.float32)
    marks = np.array([[1, 0], [0, 2]], np.uint8)
    mixtures = Colour.fit([colours[:, 0, :1], colours[:, 1, 1:]])
    energy = paper_energy(colours, mixtures, marks, 2, smoothness=0.5, nat=200)
    assert energy.weights[0, :, 0].tolist() == [5000, round(250 + 4750 / np.e)]
    assert energy.unary[0, 0, 1] > 8 * energy.weights.max()
    assert energy.unary[0, 0, 0] == energy.unary[1, 1, 1] == 0


def test_classes_cost_their_mixtures_log_likelihood():
    colours = np.random.default_rng(0).random((2, 20, 20), np.float32)
    flat = colours.reshape(2, -1)
    mixtures = Colour.fit([flat[:, :200], flat[:, 200:]])
    likelihoods = np.zeros((2, 400))
    for label, gaussian in np.ndindex(mixtures.offsets.shape):
        root, shift = np.hsplit(mixtures.whitening[label, gaussian].astype(float), [2])
        normal = multivariate_normal(
            np.linalg.solve(root, -shift)[:, 0], np.linalg.inv(2 * root.T @ root)
        )
        peak = np.exp(-mixtures.offsets[label, gaussian])
        likelihoods[label] += peak * normal.pdf(flat.T) / normal.pdf(normal.mean)
    unary = paper_energy(colours, mixtures, np.zeros((20, 20), np.uint8), 1, 1, 1000).unary
    odds = np.log(likelihoods[0] / likelihoods[1])
    assert np.diff(unary).ravel() / 1000 == pytest.approx(odds, abs=0.002)
