"""Makes the numbers of the network that says how far a corrective stroke reaches.

python training/corrections.py DATA [--rounds 2]

It learns from simulated corrections of our own answers on the evaluation cases. Each group of
related kinds is also left out in turn, into build/corrections/, for `benchmarks/corrections.py`.
"""

import argparse
import pickle
import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
from scipy import ndimage
from sklearn.neural_network import MLPClassifier

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "benchmarks"))

from cases import load_cases  # noqa: E402
from groups import GROUPS  # noqa: E402
from simulated_user import add_stroke  # noqa: E402

from napari_divmbest import Segmenter  # noqa: E402
from napari_divmbest.candidates import correction  # noqa: E402

FOLDER = ROOT / "build" / "corrections"
CASES_A_KIND, STROKES, SAMPLES = 8, 5, 700
PRICES = 0.3, 2.0, 2.0
CAUTION = 0.2  # nats against a change, since a wrong one annoys more than a missed one


def hasty_stroke(scribbles, labels, truth, random):
    """A dot or a short line anywhere in an error, which may run on into what was right."""
    errors = (labels != truth) & (truth > 0) & (scribbles == 0)
    opened = ndimage.binary_opening(errors, axes=(-2, -1))
    places = np.argwhere(opened if opened.any() else errors)
    if not len(places):
        return scribbles
    *plane, y, x = random.choice(places)
    along = np.linspace(-1, 1, 80) * random.choice([1, 6, 15, 30])
    angle, line = random.uniform(0, np.pi), np.zeros(truth.shape[-2:], bool)
    rows, columns = (y + along * np.sin(angle)).round(), (x + along * np.cos(angle)).round()
    line[*np.clip([rows, columns], 0, np.subtract(line.shape, 1)[:, None]).astype(int)] = True
    value, scribbles = truth[*plane, y, x], scribbles.copy()
    line = ndimage.binary_dilation(line, iterations=random.integers(1, 4))
    scribbles[*plane][line & (truth[*plane] == value)] = value
    return scribbles


def first_strokes(scribbles, random):
    """One or two of each class's strokes, as at the start of someone's work."""
    kept = np.zeros_like(scribbles)
    for value in np.unique(scribbles[scribbles > 0]):
        pieces, count = ndimage.label(scribbles == value, np.ones((3,) * scribbles.ndim))
        kept[np.isin(pieces, random.integers(1, count + 1, random.integers(1, 3)))] = value
    return kept


def lessons_of(case, random, is_first):
    """Clues, answers and weights. In the first round a stroke changes all of the new answer
    that it touches; in later ones it does what has been learnt.
    """
    lessons, classes = [], np.unique(case.scribbles[case.scribbles > 0])
    truth = np.where(np.isin(case.truth, classes), case.truth, 0)
    mended = correction.mended

    def record(evidence, labels, index, mistake, cancel):
        known = mistake.suspects[truth.take(mistake.suspects) > 0]
        known = known[evidence.strokes.take(known) == 0]
        is_wrong = truth.take(known) == classes[index]
        is_near = mistake.clues(known[::4])[8].repeat(4)[: len(known)] < 1.5
        # A pixel counts by what it does to the IoU of the smaller of the classes concerned.
        sizes = [np.count_nonzero(truth == value) for value in classes]
        weight = 1 / min(sizes[index], sizes[np.bincount(labels.take(mistake.suspects)).argmax()])
        for part in is_wrong, ~is_wrong & is_near, ~is_wrong & ~is_near:
            if count := np.count_nonzero(part):
                pixels = random.choice(known[part], min(SAMPLES, count), replace=False)
                weights = np.full(len(pixels), min(weight * count, 20) / len(pixels))
                lessons.append(
                    (mistake.clues(pixels).T, truth.take(pixels) == classes[index], weights)
                )
        if is_first:
            return (evidence.strokes == index + 1) | (
                mistake.clues(np.arange(labels.size))[4] > 0
            ).reshape(labels.shape)
        return mended(evidence, labels, index, mistake, cancel)

    scribbles = first_strokes(case.scribbles, random) if random.random() < 0.25 else case.scribbles
    segmenter = Segmenter(case.image, case.channel_axis, case.spacing)
    answers = segmenter.segment(scribbles).labels
    labels = answers[0 if random.random() < 0.7 else random.integers(len(answers))]
    correction.mended = record
    try:
        for _ in range(STROKES):
            if random.random() < 0.65:
                scribbles = add_stroke(scribbles, labels, truth)
            else:
                scribbles = hasty_stroke(scribbles, labels, truth, random)
            solve = segmenter.preview if random.random() < 0.1 else segmenter.segment
            found = solve(scribbles, previous=labels)
            labels = found if isinstance(found, np.ndarray) else found.labels[0]
    finally:
        correction.mended = mended
    return [np.concatenate(part) for part in zip(*lessons, strict=True)]


def fit(lessons):
    """Every kind has the same say. `lessons` are (kind, clues, answers, weights)."""
    counts = Counter(kind for kind, *_ in lessons)
    clues, answers = (np.concatenate([one[part] for one in lessons]) for part in (1, 2))
    weights = np.concatenate([np.sqrt(1 / w.sum()) * w / counts[kind] for kind, _, _, w in lessons])
    # Heavy samples are repeated and light ones thinned, which keeps the steps even.
    odds = np.sqrt(weights)
    rows = np.random.default_rng(0).choice(len(odds), 500_000, p=odds / odds.sum())
    mean, deviation = clues[rows].mean(axis=0), clues[rows].std(axis=0) + 1e-3
    network = MLPClassifier(
        (32, 16), alpha=0.3, batch_size=1000, learning_rate_init=2e-3, max_iter=6, random_state=0
    )
    with warnings.catch_warnings(action="ignore"):  # It stops early on purpose.
        network.fit((clues[rows] - mean) / deviation, answers[rows], odds[rows] / odds[rows].mean())
    (first, second, last), biases = network.coefs_, network.intercepts_
    numbers = {
        "first": first.T / deviation,
        "first bias": (biases[0] - mean / deviation @ first)[:, None],
        "second": second.T,
        "second bias": biases[1][:, None],
        "last": last.T,
        "last bias": biases[2][:, None] - CAUTION,
        "prices": np.array(PRICES),
    }
    return {name: values.astype(np.float32) for name, values in numbers.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder that holds cases/")
    parser.add_argument(
        "--rounds", type=int, default=2, help="later ones correct as the last learnt"
    )
    parser.add_argument("--reuse", action="store_true", help="keep the rounds that were simulated")
    arguments = parser.parse_args()
    FOLDER.mkdir(parents=True, exist_ok=True)
    lessons, shipped = [], correction.NUMBERS
    for turn in range(arguments.rounds):
        kept, random, seen = FOLDER / f"round {turn}.pickle", np.random.default_rng(turn), Counter()
        if not (arguments.reuse and kept.exists()):
            simulated = []
            for case in load_cases(arguments.data):
                seen[case.kind] += 1
                is_due = 0 < seen[case.kind] - turn * CASES_A_KIND // 2 <= CASES_A_KIND // 2
                if (
                    is_due
                    and case.truth.size < 2**21
                    and (found := lessons_of(case, random, turn == 0))
                ):
                    simulated.append((case.kind, *found))
            kept.write_bytes(pickle.dumps(simulated))
        lessons += pickle.loads(kept.read_bytes())
        correction.NUMBERS = FOLDER / f"after round {turn}.npz"
        np.savez(correction.NUMBERS, **fit(lessons))
    shipped.write_bytes(correction.NUMBERS.read_bytes())
    for number, group in enumerate(GROUPS):
        np.savez(FOLDER / f"{number}.npz", **fit([one for one in lessons if one[0] not in group]))


if __name__ == "__main__":
    main()
