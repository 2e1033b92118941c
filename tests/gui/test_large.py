"""Lazy images, regions, files, and applying a result to more than was solved."""

import dask.array as da
import numpy as np
import pytest
import tifffile
from gui.scenes import BRIGHT, cells, overlap

from napari_divmbest.io.images import is_image


def lazy_cells(repeats, reads):
    """`repeats` by `repeats` copies of the cells. Each chunk that is computed is noted."""
    tile = cells()[0]

    def chunk(block_id=None):
        reads.add((repeats, block_id))
        return np.tile(tile, (4, 4))

    chunks = tuple((4 * size,) * (repeats // 4) for size in tile.shape)
    return da.map_blocks(chunk, chunks=chunks, dtype=tile.dtype, meta=tile[:0])


def test_a_pyramid_is_read_only_at_the_chosen_level_and_region(user):
    reads = set()
    levels = [lazy_cells(repeats, reads) for repeats in (160, 40, 4)]
    user.viewer.add_image(levels, contrast_limits=(0, 255))
    user.paint(2, (800, 600), (800, 1000))
    user.paint(1, (1600, 320), (1600, 2400))
    assert user.labels.shape[1:] == (336, 400)
    np.testing.assert_allclose(user.shown.data_to_world((-0.5, -0.5)), (-0.5, -0.5))

    level = user.widget.image.level
    user.choose(level, level.itemText(1))
    assert user.viewer.layers["scribbles"].data[200, 200] == 2
    user.press("Segment")
    assert "too large to load whole" in user.hint

    camera = user.viewer.scene.camera
    camera.zoom, camera.center = 6, (840 + 42, 1000 + 50)
    user.choose(level, level.itemText(0))
    user.use_menu(user.widget.image.region, "The current view")
    user.paint(2, (860, 1015), (860, 1025))
    user.paint(1, (880, 1008), (880, 1060))
    assert not user.widget.solver.is_stale
    assert (
        max(
            layer.data[tuple(layer.world_to_data((860, 1060)).astype(int))]
            for layer in user.candidates
        )
        == 2
    )
    assert len([read for read in reads if read[0] == 160]) <= 9


@pytest.mark.parametrize("kind", ["shape", "mask"])
def test_a_region_limits_the_solve_and_the_accept(solved, kind):
    solved.accept("as classes")
    accepted = solved.viewer.layers["accepted classes"]
    accepted.data[80, 95] = 2
    rows, columns = np.indices(accepted.data.shape)
    inside = np.hypot((rows - 30) / 28, (columns - 40) / 38) <= 1
    if kind == "shape":
        solved.viewer.add_shapes([[(30, 40), (28, 38)]], shape_type="ellipse", name="area")
    else:
        solved.viewer.add_labels(inside.astype(int), name="area")
    solved.use_menu(solved.widget.image.region, 'Inside "area"')
    solved.segment()
    assert overlap(solved.shown.data > 0, inside) > 0.94
    assert (solved.labels[:, 20, 60] == 2).any()
    solved.accept("as classes")
    assert accepted.data[80, 95] == 2


def test_awkward_files_open_and_segment(user, data):
    user.widget.settings.controls["m"].value = 1
    for path in sorted(filter(is_image, (data / "files").iterdir())):
        user.viewer.layers.clear()
        user.open(path)
        user.press(user.widget.classes.rows[2].paint)
        assert user.editor.canvas, (path.name, user.hint)
        strokes = user.editor.canvas.grid.view(user.viewer.layers["scribbles"].data)
        plane = strokes[tuple(size // 2 for size in strokes.shape[:-2])]
        plane[0], plane[len(plane) // 2] = 1, 2
        user.segment()
        assert np.unique(user.labels).tolist() == [1, 2], path.name


def test_a_region_is_applied_to_the_whole_image(solved, tmp_path):
    solved.viewer.add_shapes([[(0, 0), (50, 75)]], name="area")
    solved.use_menu(solved.widget.image.region, 'Inside "area"')
    solved.segment()
    solved.widget.settings.controls["reading"].value = "similar"
    solved.wait()
    with solved.saving_to(tmp_path / "labels.ome.zarr"):
        solved.press("Whole image…")
        solved.press("Whole image…")
    assert sum("labels.ome.zarr" in layer.name for layer in solved.viewer.layers) == 1
    labels = np.asarray(solved.viewer.layers["labels.ome.zarr"].data)
    assert (labels[BRIGHT[2]], labels[80, 5]) == (2, 0)
    assert overlap(labels[:50, :75] == 2, solved.shown.data[:50, :75] == 2) > 0.95


def test_a_folder_is_run_whichever_reading_is_on_show_and_names_bad_files(solved, tmp_path):
    (tmp_path / "day").mkdir()
    tifffile.imwrite(tmp_path / "day" / "good.tif", cells(seed=1)[0])
    (tmp_path / "day" / "bad.tif").write_text("not an image")
    solved.widget.settings.controls["reading"].value = "touched"
    solved.wait()
    solved.run_folder(tmp_path / "day")
    assert "1 failed" in solved.widget.folder.summary.text()
    assert "bad.tif" in solved.hint
    assert solved.listed["bad.tif"].startswith("failed")
    labels = tifffile.imread(tmp_path / "day results" / "good_labels.tif")
    assert (labels[BRIGHT[2]], labels[80, 5]) == (2, 0)


def test_the_whole_image_and_a_folder_go_to_a_cluster(solved, tmp_path):
    from distributed import LocalCluster

    (tmp_path / "day").mkdir()
    for name in "ab":
        tifffile.imwrite(tmp_path / "day" / f"{name}.tif", cells()[0])
    solved.widget.settings.controls["reading"].value = "similar"
    solved.wait()
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        solved.widget.results.cluster.setText(f" {cluster.scheduler_address} ")
        shown = solved.project.shown
        solved.run_folder(tmp_path / "day")
        solved.project.show(shown)
        solved.wait()
        with solved.saving_to(tmp_path / "labels.ome.zarr"):
            solved.press("Whole image…")
        assert cluster.scheduler.n_tasks == 3
    labels = tifffile.imread(tmp_path / "day results" / "b_labels.tif")
    assert overlap(labels == 2, solved.shown.data == 2) > 0.95
    assert (
        overlap(np.asarray(solved.viewer.layers["labels.ome.zarr"].data) == 2, labels == 2) > 0.95
    )


def test_lazy_scribbles_are_loaded_only_if_they_are_small(user):
    pixels, scribbles, _ = cells()
    user.viewer.add_image(pixels)
    user.viewer.add_labels(da.from_array(scribbles), name="scribbles")
    user.segment()
    user.press("Clear strokes")
    assert not user.viewer.layers["scribbles"].data.any()

    user.viewer.layers.clear()
    reads = set()
    volume = da.stack([lazy_cells(8, set())] * 400)
    user.viewer.add_image(volume, contrast_limits=(0, 255))
    noted = volume.map_blocks(
        lambda part, block_id: reads.add(block_id[0]) or part * 0, meta=pixels
    )
    user.viewer.add_labels(noted, name="scribbles")
    user.wait()
    assert "too large to load" in user.hint
    user.press("Make a matching layer")
    assert user.editor.canvas is not None
    assert len(reads) < 5
