"""Fits the networks that separate objects, into src/napari_divmbest/objects/networks.npz.

    python training/objects.py DATA CACHE

They learn from generated scenes and from some kinds of DATA/cases. The kinds of DATA/objects are
held out, and only scored. CACHE keeps each sample's solved classes: empty it when those change.
"""

import argparse
import pickle
import sys
import zlib
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from object_scenes import scene, strokes
from scipy.sparse import coo_array
from skimage.measure import label

from napari_divmbest import Segmenter
from napari_divmbest._ext.merging import PAIR_TRAIT_COUNT, add_up
from napari_divmbest.evidence.gathering import gather
from napari_divmbest.objects.clues import gauge_of
from napari_divmbest.objects.networks import WEIGHTS, Networks
from napari_divmbest.objects.numbering import overlaps, sizes_of
from napari_divmbest.objects.proposals import Proposals
from napari_divmbest.objects.splitting import learn_objects
from napari_divmbest.objects.trees import grow_trees
from napari_divmbest.segmentation.objects import LOOKS, classified

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))
from cases import load_cases
from object_quality import f1

SCENES = 480
# Kinds with only classes for truth, and the class whose connected pieces are taken as objects.
# Where that truth lets objects touch, as for nuclei, it would teach that two are one.
PIECES = {"dic": 2, "glands": 2, "membranes": 1, "myelin": 3}
REAL_SHARE = 0.15  # of the lessons, split evenly among the real kinds
BATCH = 512


def sources(data):
    """Each sample's name, and what makes its image, truth, spacing and any given strokes.

    A name is KIND-CASE-ROUND. The taught kinds get a second round of simulated strokes.
    """
    for seed in range(SCENES):
        yield f"generated-{seed}-0", partial(scene, seed)
    given = list(load_cases(data, folder="objects"))
    cases = given + list(load_cases(data, PIECES))
    for number, case in enumerate(cases):
        truth, own = case.truth, [case.scribbles] * (number < len(given))
        if not own:
            truth = label(truth == PIECES[case.kind], connectivity=1)
            truth[sizes_of(truth)[truth] < 15] = 0
        parts = [case.image, truth, case.spacing, *own]
        yield f"{case.kind}-{number}-0", parts.copy
        if not own:
            yield f"{case.kind}-{number}-1", parts[:3].copy


def solve(name, image, truth, spacing, scribbles=None):
    scribbles = strokes(truth, zlib.crc32(name.encode())) if scribbles is None else scribbles
    if not {1, 2} <= set(np.unique(scribbles)):
        return None
    pixels = np.moveaxis(image, -1, 0) if image.ndim > truth.ndim else image[None]
    result = Segmenter(pixels, 0, spacing).segment(scribbles)
    model = result.model
    evidence = gather(model.sources(model.level(pixels), scribbles, None, None, None), LOOKS)
    return classified(evidence, result.classes, 3, result.labels), truth.astype(np.int32)


def fill(cache, data):
    """The files of all samples."""
    cache.mkdir(exist_ok=True)
    files = []
    for name, make in sources(data):
        if not (file := cache / name).exists():
            file.write_bytes(pickle.dumps(solve(name, *make())))
        files += [file] * (file.stat().st_size > 100)
    return files


def kind_of(file):
    return file.name.partition("-")[0]


def proposed(file, merging, lessons=None):
    """A sample's regions, the pixels that each shares with each true object, and their sizes."""
    image, truth = pickle.loads(file.read_bytes())
    (clues,) = image.clues()
    gauge = gauge_of(clues)
    regions = Proposals.of(grow_trees(clues, gauge, merging, lessons), gauge)
    atoms, objects, shared = overlaps(regions.atoms + 1, truth + 1)
    leaves = regions.leaves[:, atoms - 1]
    places = leaves.ravel(), np.tile(objects - 1, len(leaves))
    shape = len(regions.parts), truth.max() + 1
    table = coo_array((np.tile(shared, len(leaves)).astype(float), places), shape).toarray()
    add_up(regions.parts, table)
    return regions, table, sizes_of(truth)


def drawn(random, traits, targets, weights, most):
    """Some of a sample's lessons, by their weights, and what each then counts."""
    chosen = random.choice(len(weights), min(len(weights), most), p=weights / weights.sum())
    return traits[chosen], targets[chosen], np.full(len(chosen), len(chosen) ** -0.6)


def merging_lessons(file, merging, random):
    """The pairs that `merging` meets, and whether each lies mostly in one object."""
    met = defaultdict(list, {0: []})
    regions, table, sizes = proposed(file, merging, met)
    rows = [(a + at, b + at, x) for i, at in enumerate(regions.starts) for a, b, x in met[i]]
    if not rows:
        return None
    small, large, traits = zip(*rows, strict=True)
    small, large, homes = np.array(small), np.array(large), table.argmax(axis=1)
    sizes[0] = np.median(sizes[1:][sizes[1:] > 0])
    # Crumbs, background and what is too large already hardly matter.
    weights = np.sqrt(np.minimum(regions.areas[small] / sizes[homes[small]], 1))
    weights *= np.where(homes[small] + homes[large], 1, 0.1)
    weights *= np.where(regions.areas[large] > 2 * sizes[homes[large]], 0.15, 1)
    traits = np.frombuffer(b"".join(traits), np.float32).reshape(len(rows), -1)
    return drawn(random, traits, homes[small] == homes[large], weights, 2000)


def graded(file, merging):
    """A sample's regions without their images, how good an object each is, and its weight."""
    regions, table, sizes = proposed(file, merging)
    best = table[:, 1:].argmax(axis=1) + 1
    shared = table[np.arange(len(table)), best]
    iou = shared / np.maximum(regions.areas + sizes[best] - shared, 1)
    targets = 0.55 * ((iou - 0.42) / 0.16).clip(0, 1) + 0.45 * ((iou - 0.55) / 0.4).clip(0, 1)
    usual = np.median(sizes[1:][sizes[1:] > 0])
    weights = 0.1 + (iou > 0.2) + np.minimum(regions.areas / usual, 1)
    weights[regions.starts[:-1]] = 0
    trees = [replace(tree, fragments=None) for tree in regions.trees]
    return replace(regions, trees=trees, atoms=np.empty([0] * regions.atoms.ndim)), targets, weights


def fit(lessons, widths, steps):
    """Layers for the lessons of each file."""
    by_kind = defaultdict(list)
    for file, lesson in lessons.items():
        by_kind[kind_of(file)] += [lesson] * (lesson is not None)
    parts = []
    for kind, some in by_kind.items():
        traits, targets, weights = map(np.concatenate, zip(*some, strict=True))
        share = 1 - REAL_SHARE if kind == "generated" else REAL_SHARE / (len(by_kind) - 1)
        parts.append((traits, targets.astype(np.float32), share * weights / weights.sum()))
    traits, targets, weights = map(np.concatenate, zip(*parts, strict=True))
    mean, deviation = traits[::7].mean(axis=0), traits[::7].std(axis=0) + 0.02
    traits, targets = torch.tensor((traits - mean) / deviation), torch.tensor(targets)
    order = np.random.default_rng(0).choice(len(weights), (steps, BATCH), p=weights / weights.sum())

    torch.manual_seed(0)
    sizes = zip([len(mean), *widths], [*widths, 1], strict=True)
    first, second, third = linears = [torch.nn.Linear(*size) for size in sizes]
    network = torch.nn.Sequential(first, torch.nn.ReLU(), second, torch.nn.ReLU(), third)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, total_steps=steps)
    # Noise on the traits keeps the networks from leaning on fine differences between kinds.
    noise = 0.2 * torch.randn(20 * BATCH, len(mean))
    for step, batch in enumerate(torch.tensor(order)):
        odds = network(traits[batch] + noise[step % (19 * BATCH) :][:BATCH])[:, 0]
        optimiser.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(odds, targets[batch]).backward()
        optimiser.step()
        schedule.step()
    layers = [np.vstack([one.weight.detach().numpy().T, one.bias.detach()]) for one in linears]
    layers[0][:-1] /= deviation[:, None]
    layers[0][-1] -= mean @ layers[0][:-1]
    return [np.ascontiguousarray(layer, np.float32) for layer in layers]


def first_guess():
    """Merge across wide necks that look like an inside. It only finds the first lessons."""
    layer = np.zeros((PAIR_TRAIT_COUNT + 1, 2), np.float32)
    layer[[-13, -6, -1], 0] = 4, -8, 4
    return [layer, np.eye(3, 2, dtype=np.float32), np.float32([[1], [0], [-7]])]


def train(files):
    random, merging = np.random.default_rng(0), first_guess()
    for some, steps in (files[::8], 800), (files, 6000):  # Each learns from the last one's merges.
        lessons = {file: merging_lessons(file, merging, random) for file in some}
        merging = fit(lessons, (32, 16), steps)
    samples = {file: graded(file, merging) for file in files}
    samples = {file: sample for file, sample in samples.items() if sample[2].any()}

    def judge(traits_of):
        lessons = {
            file: drawn(random, traits_of(regions), targets, weights, 1500)
            for file, (regions, targets, weights) in samples.items()
        }
        return fit(lessons, (64, 32), 4000)

    def in_context(regions):
        chances = regions.chances(regions.traits, alone)
        return regions.in_context(chances, regions.norms(chances))

    alone = judge(lambda regions: regions.traits)
    return Networks(merging, alone, judge(in_context))


def report(files, networks):
    scores = defaultdict(list)
    for file in files:
        image, truth = pickle.loads(file.read_bytes())
        found = [f1(one, truth) for one in learn_objects(image, 5, networks=networks)[1].labels]
        scores[kind_of(file)].append((found[0], max(found)))
    print("F1 of the first candidate and the best of five: all cases, then the first six")
    rows = {kind: [*np.mean(s, axis=0), *np.mean(s[:6], axis=0)] for kind, s in scores.items()}
    for kind, row in (rows | {"mean": np.mean(list(rows.values()), axis=0)}).items():
        print(f"  {kind:12}", *(f"{score:.3f}" for score in row))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("cache", type=Path)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    files = fill(arguments.cache, arguments.data)
    taught = [file for file in files if kind_of(file) in {"generated", *PIECES}]
    networks = train(taught)
    layers = vars(networks).items()
    arrays = {f"{name}{i}": layer for name, some in layers for i, layer in enumerate(some)}
    np.savez_compressed(WEIGHTS, **arrays)
    report([file for file in files if file not in taught], networks)


if __name__ == "__main__":
    main()
