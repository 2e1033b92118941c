import numpy as np
import pytest

from napari_divmbest import Energy, diverse


def load(data, name):
    arrays = np.load(data / "energies" / f"{name}.npz")
    return Energy.graph(arrays["unary"], arrays["edges"], arrays["weights"]), arrays["reference"]


def test_the_papers_interactive_model(data):
    energy, reference = load(data, "voc_2007_000170")
    for m, diversity, joint, greedy in reference:
        for method, expected in ("joint", joint), ("clique", joint), ("greedy", greedy):
            assert diverse(energy, int(m), diversity, method).objective == pytest.approx(expected)


@pytest.mark.parametrize("labels", [4, 5, 8])
def test_truncated_cliques_match_gco(data, labels):
    """Move order alone shifts a result by about 0.25% of the summed energies."""
    energy, reference = load(data, f"superpixels_{labels}_labels")
    for m, diversity, k, expected in reference:
        result = diverse(energy, m, diversity, "clique", k=k)
        assert abs(result.objective - expected) <= 0.003 * result.energies.sum(), (diversity, k)


@pytest.mark.parametrize("labels", [4, 5])
def test_joint_closes_most_of_the_gap_from_greedy_to_the_full_clique(data, labels):
    energy, reference = load(data, f"superpixels_{labels}_labels")
    for diversity in 30, 100:
        by_k = dict(reference[reference[:, 1] == diversity, 2:])
        assert by_k[1] - diverse(energy, 5, diversity).objective >= 0.8 * (by_k[1] - by_k[5])
