"""A short run of each fuzzer on fixed seeds, in a process of its own in case it crashes."""

import subprocess
import sys
from pathlib import Path


def test_the_first_cases_of_each_fuzzer_find_no_fault():
    command = [sys.executable, "-m", "fuzz", "--seed", "0", "--cases", "60"]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert run.stdout.count(" cases, 0 faults") == 8
