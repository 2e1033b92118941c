"""Rebuild the weigher's numbers, and those of copies that have not seen a group of kinds.

python training/train.py DATA WORK

WORK keeps each step's outcome, so that a second run goes on from there: empty it after changing a
cue. It takes about 70 minutes of one core that has bfloat16, 8 GB of memory and as much disk, and
needs the deep extra. See README.md for the data.
"""

import argparse
import pickle
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from examples import examples_of
from fitting import fit
from lessons import Cases, corrected, generated, plain
from network import Weigher, as_arrays
from prices import fit_prices, trials_of

from napari_divmbest.evidence.cues import weighed

from groups import GROUPS, numbers_without  # isort: skip (`lessons` puts it on the path)

GENERATED, PLAIN, VARIED, CORRECTED, PAINTINGS, TRIED = 9500, 2000, 2500, 750, 3, 150
FIRST_STEPS, LAST_STEPS = 12_000, 2000
_SHARD = 250  # lessons


def kept(path, make):
    """What `make` returns, unless that file holds it already."""
    if not path.exists():
        print("Making", path.name, flush=True)
        path.write_bytes(pickle.dumps(make()))
    return pickle.loads(path.read_bytes())


class Training:
    def __init__(self, data, work, seed, share):
        self.cases, self.work, self.seed, self.share = Cases(data), work, seed, share

    def some(self, count):
        return max(round(count * self.share), 1)

    def examples(self, name, lessons, start=0, is_varied=True):
        def make():
            random = np.random.default_rng([self.seed, start])
            return [one for lesson in lessons for one in examples_of(lesson, random, is_varied)]

        return kept(self.work / f"{name}-{start}.pkl", make)

    def numbered(self, name, lesson_at, count):
        examples, numbers = [], range(self.some(count))
        for start in numbers[::_SHARD]:
            lessons = (lesson_at(self.seed, index) for index in numbers[start:][:_SHARD])
            examples += self.examples(name, lessons, start)
        return examples

    def fitted(self, start, examples, steps, rate, share_generated):
        torch.manual_seed(self.seed)
        weigher = Weigher(len(examples[0]["facts"])).to(memory_format=torch.channels_last)
        if start:
            weigher.load_state_dict(start)
        fit(weigher, examples, self.some(steps), rate, self.seed, share_generated, not start)
        return weigher.state_dict()

    def corrected(self, seed, index):
        lesson_at = generated if index % 2 else self.cases.varied
        return corrected(lesson_at(seed, GENERATED + index // 2), index)

    def trials(self):
        numbers = range(VARIED, VARIED + self.some(TRIED))
        lessons = (self.cases.varied(self.seed, index) for index in numbers)
        scenes = (generated(self.seed, 2 * GENERATED + index) for index in numbers)
        return [*trials_of(lessons), *trials_of(scenes)]

    def weighers(self, held_out):
        """Yield the numbers of a weigher for each group of kinds that it must not see."""
        cases, every = self.cases, slice(None, None, round(1 / self.share))
        made_up = cache(partial(self.numbered, "generated", generated, GENERATED))
        first = kept(
            self.work / "first.pkl", lambda: self.fitted(None, made_up(), FIRST_STEPS, 0.006, 1)
        )
        # A weigher that has seen no real image errs as the last one will on a new kind.
        np.savez(naive := self.work / "first.npz", **as_arrays(first), pricing=[0.2, 1, 1, 1, 1, 4])
        with patch.object(weighed, "NUMBERS", naive):
            trials = kept(self.work / "trials.pkl", self.trials)
            later = self.numbered("corrected", self.corrected, CORRECTED)
        deep = cases.deep(self.seed, self.work / "encodings", PAINTINGS, every)
        later += self.numbered("plain", plain, PLAIN)
        later += self.numbered("varied", cases.varied, VARIED)
        later += self.examples("given", map(cases.given, cases.all[every]), is_varied=False)
        later += self.examples("deep", deep, is_varied=False)
        for kinds in held_out:
            examples = made_up() + [one for one in later if one["kind"] not in kinds]
            last = self.fitted(first, examples, LAST_STEPS, 0.0025, 0.45)
            # Real images teach their own kinds at the cost of others. Half the way costs nothing.
            last = {name: (first[name] + last[name]) / 2 for name in last}
            yield as_arrays(last) | fit_prices(trials, kinds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder that holds cases/")
    parser.add_argument("work", type=Path, help="a folder for what is made along the way")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=["shipped", "held-out"], help="make only those weighers")
    parser.add_argument("--share", type=float, default=1, help="of the work, for a quick trial")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    arguments.work.mkdir(parents=True, exist_ok=True)
    paths = {} if arguments.only == "held-out" else {weighed.NUMBERS: ()}
    if arguments.only != "shipped":
        paths |= {numbers_without(group[0], arguments.work): group for group in GROUPS}
    training = Training(arguments.data, arguments.work, arguments.seed, arguments.share)
    for path, numbers in zip(paths, training.weighers(paths.values()), strict=True):
        np.savez_compressed(path, **numbers)
        print("Wrote", path, flush=True)


if __name__ == "__main__":
    main()
