"""Time-bounded fuzzing: python -m fuzz [TARGET ...] [--seconds 30] [--seed N] [--cases N]

A case is made from its seed alone, so `--seed N --cases 1` repeats it.
"""

import argparse
import faulthandler
import itertools
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

import numpy as np

from . import files, images, solvers

TARGETS = {
    "minimize": solvers.fuzz_minimize,
    "diverse": solvers.fuzz_diverse,
    "cooperative": solvers.fuzz_cooperative,
    "large": solvers.fuzz_large,
    "segment": images.fuzz_segment,
    "project": files.fuzz_project,
    "model": files.fuzz_model,
    "forgery": files.fuzz_forgery,
}
NEED_QT = {"layers": files.fuzz_layers}  # run only when named
HANG_SECONDS = 90


def run(name, seeds, seconds, running):
    """Report the first case that fails at each line, and return how many such lines there are."""
    deadline, places, cases = time.monotonic() + seconds, set(), 0
    for seed in itertools.takewhile(lambda _: time.monotonic() < deadline, seeds):
        repeat = f"python -m fuzz {name} --seed {seed} --cases 1"
        running.write_text(repeat + "\n")
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        cases += 1
        try:
            with warnings.catch_warnings(action="error", category=RuntimeWarning):
                (TARGETS | NEED_QT)[name](np.random.default_rng(seed))
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1][:2]
            if place not in places:
                places.add(place)
                print(f"FAULT: {repeat}\n{traceback.format_exc(-3)}", flush=True)
    faulthandler.cancel_dump_traceback_later()
    print(f"{name}: {cases} cases, {len(places)} faults", flush=True)
    return len(places)


def main():
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS | NEED_QT))
    parser.add_argument("--seconds", type=float, default=30, help="for each target")
    parser.add_argument("--seed", type=int, default=time.time_ns() % 10**9, help="the first")
    parser.add_argument("--cases", type=int, default=sys.maxsize // 2, help="the most")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS | NEED_QT):
        parser.error(f"there is no target {unknown.pop()}")
    faulthandler.enable()
    running = Path(tempfile.mkdtemp(prefix="divmbest-fuzz-"), "case.txt")
    print(f"After a crash or a hang, {running} says how to repeat it.", flush=True)
    seeds = range(options.seed, options.seed + options.cases)
    faults = [run(name, seeds, options.seconds, running) for name in options.targets or TARGETS]
    running.unlink(missing_ok=True)
    running.parent.rmdir()
    return any(faults)


sys.exit(main())
