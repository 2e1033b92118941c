import threading
from contextlib import contextmanager

import pytest
import tifffile
from ball_scenes import balls
from distributed import Client, LocalCluster

from napari_divmbest import Cancelled, segment
from napari_divmbest.jobs.batch import apply_batch
from napari_divmbest.jobs.blocks import apply_blockwise
from napari_divmbest.segmentation.stack import Stack


@pytest.fixture(scope="module")
def model():
    return segment(*balls((48, 56))[::2], m=1, reading="similar").model


@contextmanager
def cluster(**options):
    options |= {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(**options) as workers, Client(workers, set_as_default=False) as client:
        yield client


def test_a_job_says_that_there_are_no_workers_and_goes_on_when_one_joins(tmp_path, model, caplog):
    tifffile.imwrite(tmp_path / "a.tif", balls((48, 56))[0])
    job, cancel, said = (model, tmp_path / "a.tif", tmp_path / "out"), threading.Event(), []
    with cluster(n_workers=0) as client:
        threading.Timer(0.5, cancel.set).start()
        with pytest.raises(Cancelled):
            apply_batch(*job, client=client, cancel=cancel, progress=lambda _, t: said.append(t))
        assert "no workers" in said[0]
        assert "no workers" in caplog.text
        threading.Timer(0.5, client.cluster.scale, [1]).start()
        assert not apply_batch(*job, client=client).failed


def test_work_is_cut_to_the_workers_memory_limit(tmp_path, model):
    image = balls((900, 900))[0]
    tifffile.imwrite(tmp_path / "a.tif", image)
    with cluster(n_workers=1, threads_per_worker=8, memory_limit="700MB") as client:
        (file,) = apply_batch(model, tmp_path / "a.tif", tmp_path / "out", client=client).files
        assert (file.status, file.approximate) == ("done", True)
        with pytest.raises(MemoryError, match="by a worker"):
            apply_blockwise(
                model, Stack([image], "YX"), tmp_path / "a.zarr", block=900, client=client
            )
