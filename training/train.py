"""Rebuild the weigher's numbers, and those of copies that have not seen a group of kinds.

python training/train.py DATA WORK

WORK keeps each step's outcome, so that a second run goes on from there: empty it after changing a
cue. It takes about half an hour of one core, and needs the deep extra. See README.md for the data.
"""

import argparse
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from fitting import OTHERS, fit_deep, fit_merits, fit_weights
from groups import GROUPS, numbers_without
from lessons import Cases, gathered, generated, table
from quality import iou

from napari_divmbest import Settings
from napari_divmbest.candidates import weigher
from napari_divmbest.candidates.pool import Pool
from napari_divmbest.candidates.readings import recipes_for
from napari_divmbest.candidates.recipe import Candidate

GENERATED, GATHERED, VARIED, PAINTINGS = 1300, 200, 800, 3
TRIED_GENERATED, TRIED_VARIED = 120, 145
_NO_MERITS = dict.fromkeys(("others", "rewards", "merits"), np.zeros(0))


def kept(path, make):
    """A dict of arrays, made only if that file does not hold it yet."""
    if not path.exists():
        print("Making", path.name, flush=True)
        np.savez(path, **make())
    return dict(np.load(path))


def joined(tables):
    return {name: np.concatenate([one[name] for one in tables]) for name in tables[0]}


def to_try(cases, seed):
    """Scenes and copies that the weights have not learnt from, and a few cases of each kind."""
    yield from (generated(seed, GENERATED + index) for index in range(TRIED_GENERATED))
    yield from (cases.varied(seed, VARIED + index) for index in range(TRIED_VARIED))
    for some in cases.by_kind.values():
        yield from (cases.given(case) for case in some[:7] if case.truth.size < 2**20)


def trials_of(lessons, numbers):
    """The IoU of real cuts, under a weigher's `numbers`: for `fit_merits`."""
    rows = []
    for lesson in (lesson for lesson in lessons if lesson.is_sound):
        evidence = lesson.evidence()
        with patch.object(weigher, "NUMBERS", numbers):
            weighing = weigher.weigh(evidence)
        recipes = recipes_for(evidence, weighing)
        if evidence.class_count > 2:
            recipes["thin"] = recipes["likeliest"]
        tried = [Candidate(recipes[name], reward) for name, reward in (("likeliest", 0), *OTHERS)]
        answers = Pool(evidence, Settings()).solve(tried, None)
        ious = [iou(answer.labels + 1, lesson.truth) for answer in answers]
        rows.append((lesson.kind, ious))
    names = "kind", "ious"
    return dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))


def train(data, work, seed, held_out):
    """Yield the numbers of a weigher for each group of kinds that it must not see."""
    torch.set_num_threads(1)
    work.mkdir(parents=True, exist_ok=True)
    cases = Cases(data)
    sources = {
        "generated": (generated(seed, index) for index in range(GENERATED)),
        "given": map(cases.given, cases.all),
        "varied": (cases.varied(seed, index) for index in range(VARIED)),
        "deep": cases.deep(seed, work / "encodings", PAINTINGS),
    }
    tables = {
        name: kept(work / f"{name}.npz", partial(table, one)) for name, one in sources.items()
    }
    deep, lessons = tables.pop("deep"), joined(list(tables.values()))
    # Cuts are tried under weights that have seen generated scenes only, as a new kind would be.
    naive = work / "naive.npz"
    kept(naive, lambda: fit_weights(lessons, list(cases.by_kind), seed).arrays() | _NO_MERITS)
    trials = kept(work / "trials.npz", partial(trials_of, to_try(cases, seed), naive))
    close = (gathered(seed, index) for index in range(GATHERED))
    lessons = joined([lessons, kept(work / "gathered.npz", partial(table, close))])
    for kinds in held_out:
        network = fit_weights(lessons, kinds, seed)
        fit_deep(network, deep, kinds, seed)
        yield network.arrays() | fit_merits(trials, kinds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder that holds cases/")
    parser.add_argument("work", type=Path, help="a folder for what is made along the way")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=["shipped", "held-out"], help="make only those weighers")
    arguments = parser.parse_args()
    paths = {} if arguments.only == "held-out" else {weigher.NUMBERS: ()}
    if arguments.only != "shipped":
        paths |= {numbers_without(group[0], arguments.work): group for group in GROUPS}
    fitted = train(arguments.data, arguments.work, arguments.seed, paths.values())
    for path, numbers in zip(paths, fitted, strict=True):
        np.savez_compressed(path, **numbers)
        print("Wrote", path, flush=True)


if __name__ == "__main__":
    main()
