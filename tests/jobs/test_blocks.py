import threading

import numpy as np
import pytest
from ball_scenes import Watched, agreement, balls, best_agreement

from napari_divmbest import Cancelled, segment
from napari_divmbest.io import read_image
from napari_divmbest.jobs import block_tasks, layout
from napari_divmbest.jobs.blocks import apply_blockwise
from napari_divmbest.jobs.layout import BLOCK_BYTES, Tiling
from napari_divmbest.segmentation.marks import Marks
from napari_divmbest.segmentation.outlook import block_sums
from napari_divmbest.segmentation.stack import Stack


@pytest.fixture(scope="module")
def taught():
    image, truth, scribbles = balls((200, 260), count=40)
    return image, truth, Marks.of(scribbles), segment(image, scribbles)


def stored(path):
    return np.asarray(read_image(path).pixels)


def cancel_after(blocks):
    cancel = threading.Event()
    return {
        "cancel": cancel,
        "progress": lambda _, text: f"Block {blocks} " in text and cancel.set(),
    }


@pytest.mark.parametrize("cell", [None, 4])
@pytest.mark.parametrize("settings", [{}, {"reading": "touched"}, {"thin": True}])
@pytest.mark.parametrize(("shape", "spacing"), [((200, 260), (1, 1)), ((24, 80, 80), (3, 1, 1))])
def test_every_candidate_agrees_with_the_one_piece_answer(
    tmp_path, monkeypatch, shape, spacing, settings, cell
):
    image, _, scribbles = balls(shape, count=40)
    if cell:  # as for an image too large to survey at half its resolution
        sides = (cell // 4, cell, cell)[-len(shape) :]
        monkeypatch.setattr(layout, "_survey_cell", lambda *_: sides)
    whole = segment(image, scribbles, spacing=spacing, **settings)
    stack = Stack([image], "ZYX"[-len(shape) :], spacing, ["um"] * len(shape), [5] * len(shape))
    out = tmp_path / "a.ome.zarr"
    block = 100 if len(shape) == 2 else 40
    report = apply_blockwise(whole.model, stack, out, marks=Marks.of(scribbles), block=block)
    assert report.approximate
    assert "approximate" in report.text
    again = read_image(out).with_axis("C")
    assert (again.spacing, again.translate[1:]) == (spacing, stack.translate)
    for ours, theirs, one in zip(again.pixels, whole.labels, whole.model.candidates, strict=True):
        ours = np.asarray(ours)
        # These strokes lie eight pixels apart, so coarser cells cannot tell which is nearest.
        reading = one.recipe.reading
        is_blurred = cell and (reading == "nearest" or (reading == "likeliest" and one.reward))
        # "More" and "less" lie where whole objects are about to come or go.
        assert agreement(ours, theirs) >= (0.65 if is_blurred else 0.93 if one.reward else 0.995)
        assert np.mean(ours != theirs) <= (0.1 if is_blurred else 0.005)
        assert (ours == scribbles)[scribbles > 0].all()
    assert [path.name for path in tmp_path.iterdir()] == [out.name]


def test_touched_objects_are_followed_through_blocks_that_hold_no_stroke(tmp_path):
    truth = np.zeros((120, 600), bool)
    truth[20:40, 20:580] = truth[80:100, 20:580] = True
    image = truth + np.random.default_rng(0).normal(0, 0.1, truth.shape)
    scribbles = np.zeros(truth.shape, np.uint8)
    scribbles[28:32, 30:570:4][:, :20], scribbles[5:8, 30:100] = 2, 1
    whole = segment(image, scribbles, m=1, reading="touched")
    assert (whole.labels[0, 30, 500], whole.labels[0, 90, 500]) == (2, 1)
    out = tmp_path / "a.zarr"
    options = {"candidate": 0, "marks": Marks.of(scribbles), "block": 60}
    apply_blockwise(whole.model, Stack([image], "YX"), out, **options)
    assert agreement(stored(out), whole.labels[0]) > 0.999


def test_time_channels_and_background(tmp_path, taught):
    image, truth, _, whole = taught
    lazy = Watched(np.stack([image, image[::-1]], axis=1)[None], (1, 64, 1, 64))
    first = whole.model.transfers.index(True)
    options = {"candidate": first, "background": 1, "block": 128}
    apply_blockwise(whole.model, Stack([lazy], "CYTX"), tmp_path / "a.zarr", **options)
    assert read_image(tmp_path / "a.zarr").axes == "TYX"
    assert agreement(stored(tmp_path / "a.zarr"), np.stack([truth, truth[::-1]]) & 2) > 0.9


def test_a_model_from_a_coarse_level_works_on_the_finest(tmp_path, taught):
    image, truth, marks, whole = taught
    stack = Stack([image.repeat(2, 0).repeat(2, 1)], "YX", (0.5, 0.5))
    apply_blockwise(whole.model, stack, tmp_path / "a.zarr", marks=marks, block=300)
    assert best_agreement(stored(tmp_path / "a.zarr"), truth.repeat(2, 0).repeat(2, 1)) > 0.9


def test_a_cancelled_job_leaves_no_output_and_resumes(tmp_path, taught):
    image, _, marks, whole = taught
    job = whole.model, Stack([image], "YX")
    options = {"marks": marks, "block": 70}
    with pytest.raises(Cancelled) as stop:
        apply_blockwise(*job, tmp_path / "a.zarr", **options, **cancel_after(4))
    assert "a.zarr.partial" in stop.value.__notes__[0]
    assert not (tmp_path / "a.zarr").exists()
    report = apply_blockwise(*job, tmp_path / "a.zarr", **options)
    assert 4 <= report.resumed < report.blocks == 12
    apply_blockwise(*job, tmp_path / "b.zarr", **options)
    assert np.array_equal(stored(tmp_path / "a.zarr"), stored(tmp_path / "b.zarr"))


def test_a_cancelled_survey_resumes_without_sketching_a_block_again(tmp_path, monkeypatch, taught):
    image, _, marks, whole = taught
    job, cancel, sketched = (
        (whole.model, Stack([image], "YX"), tmp_path / "a.zarr"),
        threading.Event(),
        [],
    )
    monkeypatch.setenv("DIVMBEST_THREADS", "1")
    monkeypatch.setattr(
        block_tasks, "block_sums", lambda *given: sketched.append(1) or block_sums(*given)
    )

    def progress(_, text):
        if text == "Surveying block 5 of 12":
            cancel.set()

    with pytest.raises(Cancelled):
        apply_blockwise(*job, marks=marks, block=70, cancel=cancel, progress=progress)
    assert len(sketched) == 5
    apply_blockwise(*job, marks=marks, block=70)
    assert len(sketched) == 12


@pytest.mark.parametrize("change", ["pixels", "model", "background", "layout"])
def test_no_block_of_another_job_is_kept(tmp_path, taught, change):
    image, _, marks, whole = taught
    options = {"model": whole.model, "image": Stack([image], "YX"), "candidate": 0, "block": 70}
    options |= {"marks": marks, "output": tmp_path / "a.zarr"}
    with pytest.raises(Cancelled):
        apply_blockwise(**options, **cancel_after(3))
    options |= {
        "pixels": {"image": Stack([image[::-1]], "YX")},
        "model": {"model": segment(image, marks.dense(image.shape), smoothness=2).model},
        "background": {"background": 1},
        "layout": {"block": 100},
    }[change]
    assert apply_blockwise(**options).resumed == 0


def test_the_result_does_not_depend_on_the_threads(tmp_path, monkeypatch, taught):
    image, _, marks, whole = taught
    for threads in "13":
        monkeypatch.setenv("DIVMBEST_THREADS", threads)
        out = tmp_path / f"{threads}.zarr"
        apply_blockwise(whole.model, Stack([image], "YX"), out, marks=marks, block=100)
    assert np.array_equal(stored(tmp_path / "1.zarr"), stored(tmp_path / "3.zarr"))


@pytest.mark.parametrize("shape", [(512, 1024, 1024), (20, 4000, 4000), (50_000, 70_001), (9, 9)])
def test_planned_blocks_fit_in_memory_and_tile_the_image(shape):
    image, _, scribbles = balls((24,) * len(shape), count=1)
    model = segment(image, scribbles, m=1).model
    plan = Tiling.plan(model, shape, (1,) * len(shape))
    assert plan.memory(model) <= BLOCK_BYTES
    sizes = np.array([[np.prod([s.stop - s.start for s in w]) for w in p] for p in plan.windows()])
    assert sizes[:, 0].sum() == np.prod(shape)
    assert sizes[:, 1].sum() < 3 * np.prod(shape)


@pytest.mark.parametrize(
    ("shape", "options", "error", "advice"),
    [
        ((10**7, 10**7), {}, ValueError, "limit of .* pixels: choose a coarser"),
        ((10**5, 10**5), {"block": 50}, ValueError, "limit is 1,000,000: choose a coarser"),
        ((10**4, 10**4), {"block": 5000, "memory": 1e8}, MemoryError, "smaller blocks"),
        ((99, 99), {"output": "a.tif"}, ValueError, r"\.ome\.zarr"),
        ((99, 99), {"background": 5}, ValueError, "one of the classes"),
    ],
)
def test_refusals_come_before_any_work(tmp_path, taught, shape, options, error, advice):
    lazy = Watched(np.broadcast_to(np.uint8(0), shape), (10**5, 10**5))
    output = tmp_path / options.pop("output", "a.zarr")
    with pytest.raises(error, match=advice):
        apply_blockwise(taught[3].model.transferable(), Stack([lazy], "YX"), output, **options)
    assert not lazy.reads
    assert not list(tmp_path.iterdir())
