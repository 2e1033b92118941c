"""Makes the numbers of the network that says how far a corrective stroke reaches.

python training/corrections.py DATA

It learns from simulated corrections of our own answers: on generated scenes, and on varied copies
of the evaluation cases. Each fold of kinds is also left out in turn, into build/corrections/, for
`benchmarks/correcting.py`.
"""

import argparse
import pickle
import sys
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from painting import paint
from scenes import generate
from scipy import ndimage
from variants import vary

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "benchmarks"))

from cases import load_cases  # noqa: E402
from groups import GROUPS  # noqa: E402
from simulated_user import add_stroke  # noqa: E402

from napari_divmbest import Segmenter  # noqa: E402
from napari_divmbest.candidates import correction  # noqa: E402

FOLDER = ROOT / "build" / "corrections"
STROKES, SAMPLES, MOST_CLASSES = 3, 128, 12
PRICES = 0.2, 1.0, 1.0
CAUTION = 1.2  # nats against every change, which harms less often on kinds that were left out
HARM = 4  # how many times a loss of IoU counts, beside a gain


def hasty_stroke(scribbles, labels, truth, random):
    """A dot or a short line anywhere in an error, which may run on into what was right."""
    errors = (labels != truth) & (truth > 0) & (scribbles == 0)
    opened = ndimage.binary_opening(errors, axes=(-2, -1))
    places = np.argwhere(opened if opened.any() else errors)
    if not len(places):
        return scribbles
    *plane, y, x = random.choice(places)
    along, angle = np.linspace(-1, 1, 80) * random.choice([1, 6, 15, 30]), random.uniform(0, np.pi)
    line = np.zeros(truth.shape[-2:], bool)
    path = np.round([y + along * np.sin(angle), x + along * np.cos(angle)]).astype(int)
    line[*np.clip(path, 0, np.subtract(line.shape, 1)[:, None])] = True
    value, scribbles = truth[*plane, y, x], scribbles.copy()
    line = ndimage.binary_dilation(line, iterations=random.integers(1, 4))
    scribbles[*plane][line & (truth[*plane] == value)] = value
    return scribbles


def spoiled(labels, scribbles, random):
    """With one piece of a class, or all beyond a line, given to the background."""
    pieces, _ = ndimage.label(labels > 1)
    lost = pieces == random.choice(pieces[pieces > 0]) if pieces.any() else labels < 0
    if random.random() < 0.5:
        lost[..., : random.integers(labels.shape[-1])] = False
    return np.where(lost & (scribbles == 0), 1, labels)


def lesson_of(mistake, labels, index, truth, strokes, random):
    """Samples of the pixels that could change, and what each would do to each class's IoU."""
    known = mistake.suspects[
        (truth.take(mistake.suspects) > 0) & (strokes.take(mistake.suspects) == 0)
    ]
    is_wrong = truth.take(known) == index + 1
    is_near = ndimage.maximum_filter((strokes == index + 1) & (labels != index), 41).take(known)
    parts = [known[(is_wrong == a) & (is_near == b)] for a in (True, False) for b in (True, False)]
    parts = [part for part in parts if len(part)]
    if not parts:
        return None
    size = 4 * SAMPLES // len(parts) + 1
    pixels = np.concatenate([random.choice(part, size) for part in parts])[: 4 * SAMPLES]
    counts = np.repeat([len(part) / size for part in parts], size)[: 4 * SAMPLES]
    classes = np.arange(MOST_CLASSES)[:, None]
    found, true = labels[truth > 0] == classes, truth[truth > 0] == classes + 1
    is_scored = true.any(axis=1) & (classes[:, 0] >= (truth.max() == 2))
    change = (classes == index).astype(int) - (labels.take(pixels) == classes)
    is_true = truth.take(pixels) == classes + 1
    return {
        "clues": mistake.clues(pixels).T,
        "answers": is_true[index],
        "overlap": (found & true).sum(axis=1),
        "union": (found | true).sum(axis=1) + 1e-3,
        "overlap changes": counts * change * is_true,
        "union changes": counts * change * ~is_true,
        "scored": is_scored / is_scored.sum(),
    }


def lessons_of(image, truth, spacing, random):
    """Each stroke mends all that it touches: of the error, or of where the new answer differs."""
    lessons, scribbles = [], paint(truth, random)

    def record(evidence, labels, index, mistake, cancel):
        lessons.append(lesson_of(mistake, labels, index, truth, evidence.strokes, random))
        is_painted = evidence.strokes == index + 1
        if random.random() < 0.3:
            return is_painted | (mistake.clues(np.arange(labels.size))[4] > 0).reshape(labels.shape)
        errors, _ = ndimage.label((truth == index + 1) & (labels != index))
        return is_painted | np.isin(errors, errors[is_painted & (errors > 0)])

    segmenter = Segmenter(image, 0, spacing)
    answers = segmenter.segment(scribbles).labels
    labels = answers[0 if random.random() < 0.75 else random.integers(len(answers))]
    if random.random() < 0.15:
        labels = spoiled(labels, scribbles, random)
    with patch.object(correction, "mended", record):
        for _ in range(STROKES):
            if random.random() < 0.7:
                scribbles = add_stroke(scribbles, labels, truth)
            else:
                scribbles = hasty_stroke(scribbles, labels, truth, random)
            if random.random() < 0.12:
                labels = segmenter.preview(scribbles, previous=labels)
            else:
                labels = segmenter.segment(scribbles, previous=labels).labels[0]
    return [one for one in lessons if one]


def simulate(data, count):
    """Those that have been simulated are kept, so that a stopped run goes on."""
    cases = defaultdict(list)
    for case in load_cases(data):
        cases[case.kind].append(case)
    kinds = [*cases, *["generated"] * (len(cases) // 3)]
    for number in range(count):
        kind, random = kinds[number % len(kinds)], np.random.default_rng(number)
        path = FOLDER / f"{number}.pickle"
        if not path.exists():
            if kind == "generated":
                scene = generate(random, is_volume=random.random() < 0.2)
            else:
                case = cases[kind][random.integers(len(cases[kind]))]
                image = np.moveaxis(case.image, -1, 0) if case.channel_axis else case.image[None]
                scene = vary(image, case.truth, case.spacing or (1,) * case.truth.ndim, random)
            path.write_bytes(pickle.dumps(lessons_of(*scene, random)))
        yield from ((kind, lesson) for lesson in pickle.loads(path.read_bytes()))


def tensors(lessons):
    return {
        name: torch.tensor(np.array([one[name] for one in lessons]), dtype=torch.float32)
        for name in lessons[0]
    }


def gains(batch, chances):
    """The change of IoU if each sample changes with its chance, and the IoU before."""
    after = [
        batch[name] + torch.einsum("lcs,ls->lc", batch[f"{name} changes"], chances)
        for name in ("overlap", "union")
    ]
    before = (batch["overlap"] / batch["union"] * batch["scored"]).sum(axis=1)
    return (after[0] / after[1].clamp(min=1e-3) * batch["scored"]).sum(axis=1) - before, before


def fit(lessons, steps=1200):
    """For the share of the error that goes, with a heavy price on making things worse."""
    torch.manual_seed(0)
    every = tensors(lessons)
    mean, deviation = every["clues"].mean(axis=(0, 1)), every["clues"].std(axis=(0, 1)) + 1e-3
    layers = [torch.nn.Linear(*sizes) for sizes in ((len(mean), 32), (32, 16), (16, 1))]
    network = torch.nn.Sequential(layers[0], torch.nn.ReLU(), layers[1], torch.nn.ReLU(), layers[2])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, total_steps=steps)
    for _ in range(steps):
        chosen = torch.randint(len(lessons), (24,))
        batch = {name: values[chosen] for name, values in every.items()}
        # The same noise on all of a stroke's samples, so that no clue is trusted to its last digit.
        clues = (batch["clues"] - mean) / deviation + 0.15 * torch.randn(len(chosen), 1, len(mean))
        odds = network(clues)[..., 0]
        gain, before = gains(batch, odds.sigmoid())
        worth = (gain - (HARM - 1) * torch.relu(-gain)) / (1.1 - before)
        loss = 0.15 * torch.nn.functional.binary_cross_entropy_with_logits(odds, batch["answers"])
        optimiser.zero_grad()
        (loss - worth.clamp(min=-2).mean()).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        layers[0].bias -= layers[0].weight @ (mean / deviation)
        layers[0].weight /= deviation
        layers[-1].bias -= CAUTION
    numbers = {"prices": np.array(PRICES, np.float32)}
    for name, layer in zip(("first", "second", "last"), layers, strict=True):
        numbers[name] = layer.weight.detach().numpy()
        numbers[f"{name} bias"] = layer.bias.detach().numpy()[:, None]
    return numbers


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder that holds cases/")
    parser.add_argument("--images", type=int, default=224, help="how many to simulate")
    arguments = parser.parse_args()
    FOLDER.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    lessons = list(simulate(arguments.data, arguments.images))
    np.savez(correction.NUMBERS, **fit([lesson for _, lesson in lessons]))
    for number, fold in enumerate(GROUPS):
        kept = [lesson for kind, lesson in lessons if kind not in fold]
        np.savez(FOLDER / f"{number}.npz", **fit(kept))


if __name__ == "__main__":
    main()
