"""Rebuild the weigher's numbers, and those of copies that have not seen a group of kinds.

python training/train.py DATA WORK

WORK keeps each step's outcome, so that a second run goes on from there: empty it after changing a
cue. It takes about 80 minutes of two cores that have bfloat16, 10 GB of memory and as much disk,
and needs the deep extra. See README.md for the data.
"""

import argparse
import os
import pickle
import sys
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))

from corrections import corrections_of, fit_mending
from examples import examples_of
from fitting import Fitting
from groups import GROUPS, numbers_without
from lessons import Cases, generated
from network import Weigher, as_arrays
from prices import fit_prices, trial_of

from napari_divmbest.evidence.cues import weighed
from napari_divmbest.evidence.cues.relative import MAIN_ROWS
from napari_divmbest.evidence.overview import FACTS
from napari_divmbest.evidence.unet import UNet

ROUNDS, SCENES, STEPS = 72, 250, 336  # scenes and steps in each round
RECENT = 14  # rounds whose scenes are learnt from
VARIED, PAINTINGS, TRIED, LAST_STEPS = 1200, 3, 4, 600


def kept(path, make):
    """What `make` returns, unless that file holds it already."""
    if path.exists():
        return pickle.loads(path.read_bytes())
    print("Making", path.name, flush=True)
    keep(path, made := make())
    return made


def keep(path, value):
    path.with_suffix(".part").write_bytes(pickle.dumps(value))
    path.with_suffix(".part").replace(path)


class Training:
    def __init__(self, data, work, seed, share):
        self.data, self.work, self.seed, self.share = data, work, seed, share
        self.rounds = self.some(ROUNDS)

    def some(self, count):
        return max(round(count * self.share), 1)

    def examples(self, name, lessons, state, is_varied=True):
        """`state` is that of the weigher that makes the mistakes."""

        def make():
            network, random = (
                UNet(as_arrays(state)),
                np.random.default_rng([self.seed, *name.encode()]),
            )
            return [e for one in lessons for e in examples_of(one, network, random, is_varied)]

        return kept(self.work / f"{name}.pkl", make)

    def scenes(self, number, state=None):
        lessons = (generated(self.seed, SCENES * number + index) for index in range(SCENES))
        return self.examples(f"scenes-{number}", lessons, state)

    def make_scenes(self, number, state):
        self.scenes(number, state)  # They go through the file: a pipe is slower.

    def weigher(self, state=None):
        torch.manual_seed(self.seed)
        weigher = Weigher(len(FACTS) + 2 * MAIN_ROWS).to(memory_format=torch.channels_last)
        weigher.load_state_dict(state or weigher.state_dict())
        return weigher

    def recent(self, number, state=None):
        numbers = range(number + 1)[-RECENT:]
        return deque((self.scenes(one, state) for one in numbers), RECENT)

    def first(self, helper):
        """From generated scenes alone. The helper makes the next ones meanwhile."""
        path = self.work / "fitting.pkl"
        fitting = kept(path, lambda: Fitting(self.weigher(), self.rounds * STEPS, 0.005, True))
        start = fitting.taken // STEPS
        recent = self.recent(start, fitting.weigher.state_dict())
        for number in range(start + 1, self.rounds + 1):
            state = {name: one.clone() for name, one in fitting.weigher.state_dict().items()}
            made = helper.submit(self.make_scenes, number, state)
            loss = fitting.take(STEPS, [e for some in recent for e in some], 1, self.seed)
            made.result()
            recent.append(self.scenes(number))
            if number == (self.rounds + 1) // 2:
                keep(self.work / "halfway.pkl", fitting.weigher.state_dict())
            keep(path, fitting)
            (self.work / f"scenes-{number - RECENT}.pkl").unlink(missing_ok=True)
            print(f"Round {number} of {self.rounds}: the loss is {loss:.3f}", flush=True)
        return fitting.weigher.state_dict()

    def cases(self):
        """Examples from real images."""
        cases, every = Cases(self.data), slice(None, None, round(1 / self.share))
        state = pickle.loads((self.work / "halfway.pkl").read_bytes())
        varied = (cases.varied(self.seed, index) for index in range(self.some(VARIED)))
        deep = cases.deep(self.seed, self.work / "encodings", PAINTINGS, every)
        return [
            *self.examples("varied", varied, state),
            *self.examples("given", map(cases.given, cases.all[every]), state, is_varied=False),
            *self.examples("deep", deep, state, is_varied=False),
        ]

    def trials(self, first, part):
        """Of prices and corrections, by a weigher that errs as the last one will on a new kind."""
        cases, naive = Cases(self.data), self.work / f"first-{part}.npz"
        np.savez(naive, **as_arrays(first), pricing=[0.2, 1, 1, 1, 1, 4], mending=[-1, 0, 1, 0])
        some = [one for kind in cases.by_kind.values() for one in kind[-self.some(TRIED) :]]
        lessons = (one for one in map(cases.given, some[part::2]) if one.is_sound)
        with patch.object(weighed, "NUMBERS", naive):
            tried = ((trial_of(one), list(corrections_of(one))) for one in lessons)
            return kept(self.work / f"trials-{part}.pkl", lambda: list(tried))

    def write_last(self, first, trials, path, held_out):
        """The numbers of a weigher that has also seen the cases, but for those kinds."""
        examples = [one for some in self.recent(self.rounds) for one in some]
        examples += [one for one in self.cases() if one["kind"] not in held_out]
        fitting = Fitting(self.weigher(first), self.some(LAST_STEPS), 0.001, False)
        fitting.take(fitting.steps, examples, 0.4, self.seed)
        # Real images teach their own kinds at the cost of others. Half the way costs nothing.
        last = {name: (first[name] + one) / 2 for name, one in fitting.weigher.state_dict().items()}
        prices = fit_prices([one for one, _ in trials], held_out)
        mending = fit_mending([one for _, some in trials for one in some], held_out)
        np.savez_compressed(path, **as_arrays(last), **prices, **mending)
        print("Wrote", path, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder that holds cases/")
    parser.add_argument("work", type=Path, help="a folder for what is made along the way")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=["shipped", "held-out"], help="make only those weighers")
    parser.add_argument("--share", type=float, default=1, help="of the work, for a quick trial")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    paths = {} if arguments.only == "held-out" else {weighed.NUMBERS: ()}
    if arguments.only != "shipped":
        paths |= {numbers_without(group[0], arguments.work): group for group in GROUPS}
    training = Training(arguments.data, arguments.work, arguments.seed, arguments.share)
    # Batches have many shapes, and PyTorch would forget the kernels that it has made for them.
    os.environ.update(ONEDNN_PRIMITIVE_CACHE_CAPACITY="30000", LRU_CACHE_CAPACITY="30000")
    os.environ.update(DIVMBEST_THREADS="1", OMP_NUM_THREADS="1")
    torch.set_num_threads(1)
    with ProcessPoolExecutor(2, get_context("spawn")) as helpers:
        first = kept(arguments.work / "first.pkl", lambda: training.first(helpers))
        tried = helpers.map(partial(training.trials, first), (0, 1))
        training.cases()
        trials = [one for some in tried for one in some]
        list(helpers.map(partial(training.write_last, first, trials), paths, paths.values()))


if __name__ == "__main__":
    main()
