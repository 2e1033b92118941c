import os
from threading import Event, Timer

import psutil
import pytest
from errands import act

from napari_divmbest.cancellation import Cancelled
from napari_divmbest.errors import parameters_of
from napari_divmbest.jobs.processes import in_processes


def test_a_process_that_fails_or_dies_costs_one_task_and_none_outlives_the_job():
    cancel = Event()
    with in_processes(act, 2, 2) as run:

        def elsewhere(how):
            assert run("answer", cancel=None) == os.getpid()  # They take turns.
            return run(how, cancel=cancel)

        with pytest.raises(ValueError, match="no") as failure:
            elsewhere("fail")
        assert list(parameters_of(failure.value)) == ["axes"]
        with pytest.raises(ChildProcessError):
            elsewhere("die")
        worker = elsewhere("answer")
        assert worker != os.getpid()
        Timer(0.2, cancel.set).start()
        with pytest.raises(Cancelled):
            elsewhere("hang")
    assert not psutil.pid_exists(worker)
