import json
import os
import signal
import socket
import threading

import dask
import numpy as np
import pytest
import tifffile
import zarr
from ball_scenes import agreement, balls, divmbest
from PIL import Image

from napari_divmbest import Cancelled, segment
from napari_divmbest.io import read_image, write_labels
from napari_divmbest.jobs import tasks
from napari_divmbest.jobs.batch import apply_batch
from napari_divmbest.jobs.blocks import apply_blockwise
from napari_divmbest.segmentation.marks import Marks
from napari_divmbest.segmentation.stack import Stack

SHAPE = (64, 72)


def teach(**settings):
    image, _, scribbles = balls(SHAPE)
    return segment(image, scribbles, **{"reading": "similar"} | settings).model


@pytest.fixture(scope="module")
def model():
    return teach()


def fill(folder, count, shape=SHAPE):
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(count):
        tifffile.imwrite(folder / f"{seed}.tif", balls(shape, seed)[0])
    return folder


def is_right(path, seed, shape=SHAPE):
    return agreement(read_image(path).pixels, balls(shape, seed)[1]) > 0.9


def test_one_bad_file_does_not_stop_the_rest(tmp_path, model, capsys):
    folder = fill(tmp_path / "in", 2)
    fill(folder / "day 2", 1)
    (folder / "cut.tif").write_bytes((folder / "0.tif").read_bytes()[:300])
    (folder / "notes.txt").write_text("no image")
    (folder / "._0.tif").write_text("left by macOS")
    tifffile.imwrite(folder / "deep.tif", balls((5, *SHAPE))[0], metadata={"axes": "ZYX"})
    model.save(tmp_path / "model.npz")
    out = folder / "labels"
    for _ in range(2):  # The second run must not take the first one's labels for images.
        assert divmbest("apply", tmp_path / "model.npz", folder, "-o", out, "--summary", "-") == 1
        printed = capsys.readouterr()
        files = {os.path.relpath(f["input"], folder): f for f in json.loads(printed.out)["files"]}
        assert [name for name in files if files[name]["status"] == "failed"] == [
            "cut.tif",
            "deep.tif",
        ]
        assert len(files) == 5
    assert "--axes" in files["deep.tif"]["message"]
    assert "cut.tif" in printed.err
    assert is_right(out / "1_labels.tif", 1)
    assert is_right(out / "day 2/0_labels.tif", 0)


def test_names_never_collide_and_inputs_are_never_replaced(tmp_path, model):
    folder = fill(tmp_path, 2)
    Image.fromarray(balls(SHAPE, 5)[0]).convert("RGBA").save(folder / "0.png")
    tifffile.imwrite(folder / "1_labels.tif", mine := balls(SHAPE, 1)[1])
    report = apply_batch(model, folder, folder)
    assert [file.input.name for file in report.failed] == ["1.tif"]
    assert np.array_equal(tifffile.imread(folder / "1_labels.tif"), mine)
    assert is_right(folder / "0.tif_labels.tif", 0)
    assert is_right(folder / "0.png_labels.tif", 5)


@pytest.mark.parametrize("format", ["tif", "png"])
def test_only_our_own_labels_are_replaced(tmp_path, model, format):
    job = model, fill(tmp_path / "in", 2), tmp_path / "out"
    apply_batch(*job, format=format)
    edited = tmp_path / f"out/0_labels.{format}"
    Image.new("L", (3, 3), 9).save(edited)
    report = apply_batch(*job, format=format)
    assert [file.status for file in report.files] == ["failed", "done"]
    assert read_image(edited).shape == (3, 3)


def test_labels_beside_their_images_are_not_taken_for_images(tmp_path, model):
    (fill(tmp_path, 2) / "x.oib").write_bytes(b"a vendor's format")
    for _ in range(2):
        report = apply_batch(model, tmp_path, tmp_path)
        assert [file.status for file in report.files] == ["done", "done", "failed"]
    assert "Convert" in report.failed[0].message


def test_a_time_series_with_unnamed_axes_is_read_to_suit_the_model(tmp_path, model):
    images, truths, _ = zip(*(balls(SHAPE, seed) for seed in range(5)), strict=True)
    tifffile.imwrite(tmp_path / "movie.tif", np.stack(images))
    (file,) = apply_batch(model, tmp_path / "movie.tif", tmp_path / "out", background=1).files
    assert "TYX" in file.notes[0]
    assert read_image(file.output).axes == "TYX"
    assert agreement(read_image(file.output).pixels, np.stack(truths) & 2) > 0.97


def test_a_plate_keeps_its_wells_and_fields(tmp_path, model):
    plate, wells = tmp_path / "plate.ome.zarr", ["A/1", "B/2"]
    root = zarr.open_group(plate, mode="w", zarr_format=2)
    root.attrs["plate"] = {"wells": [{"path": well} for well in wells]}
    for seed, well in enumerate(wells):
        root.create_group(well).attrs["well"] = {"images": [{"path": "0"}]}
        image = balls(SHAPE, seed)[0]
        write_labels(field := tmp_path / "field.zarr", image, Stack([image], "YX"))
        field.rename(plate / well / "0")
    assert not apply_batch(model, plate, tmp_path / "out", format="ome.zarr").failed
    assert is_right(tmp_path / "out/plate/B/2/0_labels.ome.zarr", 1)
    with pytest.raises(ValueError, match="holds 2 images"):
        read_image(plate)
    root.attrs["plate"] = {"wells": [{"path": "B/2"}]}
    (only,) = apply_batch(model, plate, tmp_path / "out").files
    assert (only.input, only.output) == (plate / "B/2/0", tmp_path / "out/plate/B/2/0_labels.tif")


def test_pixel_sizes_count_when_both_sides_have_them(tmp_path):
    image, truth, scribbles = balls(SHAPE)
    model = segment(image, scribbles, spacing=(0.2, 0.2), reading="similar").model
    for name, size, zoom in (("fine", 100, 2), ("absurd", 90_000, 1)):
        options = {"imagej": True, "resolution": (1 / size,) * 2, "metadata": {"unit": "nm"}}
        tifffile.imwrite(tmp_path / f"{name}.tif", image.repeat(zoom, 0).repeat(zoom, 1), **options)
    tifffile.imwrite(tmp_path / "plain.tif", image)
    absurd, fine, plain = apply_batch(model, tmp_path, tmp_path / "out").files
    assert "spacing" in absurd.parameters
    assert read_image(fine.output).spacing == pytest.approx((0.1, 0.1))
    assert agreement(read_image(fine.output).pixels[::2, ::2], truth) > 0.9
    assert "no pixel size" in plain.notes[0]
    assert is_right(plain.output, 0)


def test_a_reading_that_needs_strokes_is_refused_and_another_offered(tmp_path, capsys):
    teach(reading="touched").save(tmp_path / "model.npz")
    command = "apply", tmp_path / "model.npz", fill(tmp_path / "in", 2), "-o", tmp_path / "out"
    assert divmbest(*command) == 2
    message = capsys.readouterr().err
    assert "does not transfer" in message
    assert "--stroke-free" in message
    assert not (tmp_path / "out").exists()
    assert divmbest(*command, "--stroke-free") == 0
    assert is_right(tmp_path / "out/1_labels.tif", 1)


def test_an_image_that_does_not_fit_goes_block_by_block(tmp_path, model):
    fill(tmp_path / "in/large", 1, (700, 700))
    small, large = apply_batch(model, fill(tmp_path / "in", 1), tmp_path / "out", memory=4e7).files
    assert (small.approximate, large.approximate) == (False, True)
    assert large.output.name == "0_labels.ome.zarr"
    assert is_right(large.output, 0, (700, 700))


def test_a_cancelled_batch_resumes(tmp_path, model):
    job, cancel = (model, fill(tmp_path / "in", 20), tmp_path / "out"), threading.Event()
    with pytest.raises(Cancelled):
        apply_batch(*job, cancel=cancel, progress=lambda *_: cancel.set())
    statuses = [file.status for file in apply_batch(*job, resume=True).files]
    assert set(statuses) == {"skipped", "done"}
    assert len(list((tmp_path / "out").iterdir())) == 20


@pytest.fixture(scope="module")
def cluster():
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        # Otherwise a worker is closed for good if it is down 15 s after its first death, as it is
        # when it restarts slowly or the next test has just killed it again.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as workers,
        Client(workers, set_as_default=False) as client,
    ):
        yield client


def kill_a_worker_once(client):
    """A progress callback, and the list in which it notes the process that it killed."""
    client.wait_for_workers(2, timeout=120)
    victim, killed = next(iter(client.run(os.getpid).values())), []

    def progress(fraction, _):
        if 0 < fraction < 1 and not killed:
            os.kill(victim, getattr(signal, "SIGKILL", signal.SIGTERM))
            killed.append(victim)

    return progress, killed


def test_a_batch_survives_the_death_of_a_worker(tmp_path, model, cluster):
    folder = fill(tmp_path / "in", 16)
    (folder / "bad.tif").write_text("no image")
    progress, killed = kill_a_worker_once(cluster)
    report = apply_batch(model, folder, tmp_path / "there", client=cluster, progress=progress)
    assert killed
    assert [file.input.name for file in report.failed] == ["bad.tif"]
    apply_batch(model, folder, tmp_path / "here")
    there, here = (
        {p.name: p.read_bytes() for p in (tmp_path / n).iterdir()} for n in ("there", "here")
    )
    assert there == here


def test_blocks_survive_the_death_of_a_worker(tmp_path, cluster):
    image, _, scribbles = balls((200, 260), count=40)
    write_labels(tmp_path / "image.zarr", image, Stack([image], "YX"))
    job = segment(image, scribbles).model, read_image(tmp_path / "image.zarr")
    options = {"marks": Marks.of(scribbles), "block": 64}
    progress, killed = kill_a_worker_once(cluster)
    apply_blockwise(*job, tmp_path / "there.zarr", client=cluster, progress=progress, **options)
    apply_blockwise(*job, tmp_path / "here.zarr", **options)
    assert killed
    assert np.array_equal(*(read_image(tmp_path / f"{n}.zarr").read() for n in ("there", "here")))


def test_the_command_takes_a_schedulers_address(tmp_path, model, cluster, monkeypatch):
    monkeypatch.chdir(tmp_path)  # The workers have another working folder.
    model.save("model.npz")
    fill(tmp_path / "in", 3)
    address = cluster.scheduler.address
    assert divmbest("apply", "model.npz", "in", "-o", "out", "--scheduler", address) == 0
    assert is_right("out/2_labels.tif", 2)


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:{}", "127.0.0.1:port"])
def test_a_wrong_address_is_named(tmp_path, model, monkeypatch, address):
    monkeypatch.setattr(tasks, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = address.format(silent.getsockname()[1])
        with pytest.raises(ValueError, match=f"No Dask scheduler answers at {address}"):
            apply_batch(model, fill(tmp_path / "in", 1), tmp_path / "out", client=address)


def test_named_channels_are_matched_by_name(tmp_path):
    image, _, scribbles = balls(SHAPE)
    channels = {"DAPI": image, "GFP": 210 - image}
    for stem, names in {"taught": ["DAPI", "GFP"], "swapped": ["GFP", "DAPI"]}.items():
        metadata = {"axes": "CYX", "Channel": {"Name": names}}
        pixels = np.stack([channels[name] for name in names])
        tifffile.imwrite(tmp_path / f"{stem}.ome.tif", pixels, metadata=metadata)
    tifffile.imwrite(tmp_path / "scribbles.tif", scribbles)
    taught, model = tmp_path / "taught.ome.tif", tmp_path / "model.npz"
    options = "-o", tmp_path / "out.tif", "--model", model, "--reading", "similar"
    divmbest("segment", taught, tmp_path / "scribbles.tif", *options)
    divmbest("apply", model, taught, tmp_path / "swapped.ome.tif", "-o", tmp_path / "labels")
    first, second = (read_image(path).pixels for path in (tmp_path / "labels").glob("*.tif"))
    assert np.array_equal(first, second)
