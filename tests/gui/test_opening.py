"""A file gives the widget what it gives Python, whichever way it is opened."""

import shutil
import sys
from pathlib import Path
from unittest.mock import patch

import nibabel
import numpy as np
import pytest
import tifffile
from gui.scenes import block, cells
from gui.test_project import drop, save
from instruments import (
    VOLUME,
    ome_xml,
    write_czi,
    write_hdf5,
    write_lif,
    write_mrc,
    write_nifti,
    write_slice,
)
from PIL import Image
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

from napari_divmbest.gui import file_choices
from napari_divmbest.io import images, is_image, lazy, list_images, read_image


def write_series(path):
    for depth, plane in enumerate(VOLUME):
        write_slice(path.with_stem(path.stem + "x" * depth), plane, 3 * depth, InstanceNumber=depth)


WRITERS = {
    "a.czi": write_czi,
    "a.lif": write_lif,
    "a.mrc": write_mrc,
    "a.nii.gz": write_nifti,
    "a.h5": write_hdf5,
    "a.dcm": write_series,
}


def assert_shows(user, image):
    source = user.editor.images.source
    assert source is not None, user.hint
    canvas, label = source.canvas(0), f"{image.name}: {user.hint}"
    expected = image.with_axis("C")
    expected = expected.transposed("".join(role for role in "TZYXC" if role in expected.axes))
    assert source.letters == expected.label_axes, label
    pixels = canvas.read(tuple(slice(0, n) for n in canvas.shape))
    np.testing.assert_array_equal(pixels, np.asarray(expected.pixels), label)
    assert not image.channel_names or source.channel_names() == list(image.channel_names), label
    assert canvas.geometry.spacing == (image.spacing and pytest.approx(image.spacing)), label
    assert canvas.geometry.has_physical_size == image.has_physical_size, label
    np.testing.assert_allclose(canvas.space_to_world, image.to_world(), atol=1e-9, err_msg=label)
    assert all(note in user.widget.image.summary.text() for note in image.notes), label


def open_with(user, path, plugin):
    user.viewer.open(path, plugin=plugin)
    user.wait()


def start_afresh(user):
    user.viewer.layers.clear()
    user.editor.open_project(None)


def type_size(user, role, text):
    field = user.widget.image.pixel_size.sizes[role]
    field.selectAll()
    QTest.keyClicks(field, text)
    QTest.keyClick(field, Qt.Key.Key_Return)
    user.wait()


def test_every_real_file_is_what_python_reads(user, data):
    for path in filter(is_image, sorted((data / "files").iterdir())):
        user.open(path)
        for entry in list_images(path):
            if entry.name:
                user.use_menu(user.widget.image.in_file, entry.name)
            assert_shows(user, read_image(path, image=entry.name))
        start_afresh(user)


def test_every_real_tiff_from_napari_s_reader_is_what_python_reads(user, data):
    for path in sorted((data / "files").iterdir()):
        if path.suffix in images.TIFF_SUFFIXES:
            open_with(user, path, "napari")
            assert_shows(user, read_image(path, image=list_images(path)[0].name))
            assert len(user.project.images) == 1
            start_afresh(user)


@pytest.mark.parametrize("name", WRITERS)
def test_a_dropped_file_stays_on_disk_and_reopens_from_a_moved_project(
    user, tmp_path, monkeypatch, name
):
    monkeypatch.setattr(lazy, "LAZY_BYTES", 0)
    monkeypatch.setattr("napari_divmbest.gui.file_images.MOST_BYTES_LOADED", 0)
    (old := tmp_path / "old").mkdir()
    WRITERS[name](old / name)
    open_with(user, old / name, "napari-divmbest")
    last = list_images(old / name)[-1].name
    if last:
        user.use_menu(user.widget.image.in_file, last)
    assert user.editor.images.source.is_lazy
    user.press(user.widget.classes.rows[2].paint)
    user.editor.labels.scribbles.data[..., 3, 4] = 2
    save(user, old / "work.divmbest")
    strokes = user.project.work.strokes
    assert not any(picture.pixels.copy for picture in user.project.work.pictures)
    start_afresh(user)
    shutil.move(old, new := tmp_path / "new")
    drop(user, new / "work.divmbest")
    assert_shows(user, read_image(new / name, image=last))
    assert user.project.work.strokes == strokes
    assert len(user.project.images) == 1


def test_napari_offers_our_reader_for_every_instrument():
    manifest = (Path(__file__).parents[2] / "napari.yaml").read_text()
    napari_s = {*images.TIFF_SUFFIXES, *images.PICTURE_SUFFIXES, ".npy"}
    assert all(f'"*{suffix}"' in manifest for suffix in set(images.SUFFIXES) - napari_s)


def test_a_file_dropped_before_the_widget_opens_is_taken_up(user, tmp_path):
    write_lif(path := tmp_path / "a.lif")
    user.close_widget()
    user.viewer.open(path, plugin="napari-divmbest")
    assert [layer.name for layer in user.viewer.layers] == ["DAPI", "GFP"]
    user.open_widget()
    user.wait()
    assert_shows(user, read_image(path, image="cells"))
    user.press("Add all 6 to the list")
    assert len(user.project.images) == 6


def test_the_user_adds_all_of_a_file_s_images_and_each_has_its_own_work(user, tmp_path):
    write_czi(path := tmp_path / "a.czi")
    drop(user, path)
    assert "holds 2 images" in user.hint
    user.press("Add all 2 to the list")
    user.press(user.widget.classes.rows[2].paint)
    user.editor.labels.scribbles.data[1, 3, 4] = 2
    second = list_images(path)[1].name
    user.choose(user.widget.opening.image, f"a.czi [{second}]")
    assert_shows(user, read_image(path, image=second))
    assert [len(work.strokes) for work in user.project.images.values()] == [1, 0]
    assert not file_choices.is_one_of_several(user.editor)


def test_each_position_s_tiff_from_napari_s_reader_is_its_own(user, tmp_path):
    positions = {f"Pos{n}": (n + 1, [f"p{n}.ome.tif"]) for n in range(3)}
    for n in range(3):
        stated = {"description": ome_xml(positions, f"p{n}.ome.tif"), "metadata": None}
        tifffile.imwrite(tmp_path / f"p{n}.ome.tif", VOLUME[n].astype("u2"), ome=False, **stated)
    drop(user, tmp_path / "p2.ome.tif")
    np.testing.assert_array_equal(user.editor.images.channels[0].data, VOLUME[2])
    assert user.editor.images.source.canvas(0).spacing == (3, 3)


def test_a_slice_from_napari_s_reader_becomes_its_series_and_once(user, tmp_path):
    write_series(path := tmp_path / "a.dcm")
    user.viewer.open(sorted(tmp_path.iterdir()), plugin="napari-divmbest")
    user.wait()
    assert len(user.project.images) == 1
    start_afresh(user)
    user.viewer.open(sorted(tmp_path.iterdir()), plugin="napari")
    user.wait()
    assert len(user.project.images) == 1
    assert_shows(user, read_image(next(iter(user.project.work.files), path)))


def test_a_layer_that_the_user_cut_from_a_file_stays(user, tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", VOLUME, imagej=True, metadata={"axes": "ZYX"})
    (layer,) = user.viewer.open(path)
    layer.data = layer.data[:, 2:9]
    user.wait()
    assert user.editor.images.channels == (layer,)


@pytest.mark.parametrize("is_open", [True, False])
def test_without_the_extra_the_command_is_shown(user, tmp_path, monkeypatch, is_open):
    write_mrc(path := tmp_path / "a.mrc")
    monkeypatch.setitem(sys.modules, "mrcfile", None)
    monkeypatch.delitem(sys.modules, "napari_divmbest.io.formats.mrc", raising=False)
    with patch("napari.utils.notifications.show_error") as error:
        if not is_open:
            user.close_widget()
        user.viewer.open(path, plugin="napari-divmbest")
    if not is_open:
        user.open_widget()
    assert 'pip install ".[formats]"' in (user.hint if is_open else error.call_args[0][0])


@pytest.mark.parametrize("plugin", [None, "napari"])
def test_planar_colours_with_one_channel_name_keep_green_and_blue(user, tmp_path, plugin):
    pixels, path = VOLUME[:3].astype(np.uint8), tmp_path / "a.ome.tif"
    stated = {"axes": "SYX", "Channel": {"Name": "BF"}}
    tifffile.imwrite(path, pixels, photometric="rgb", planarconfig="separate", metadata=stated)
    open_with(user, path, plugin) if plugin else user.open(path)
    assert_shows(user, read_image(path))
    assert len(user.editor.images.source.channel_names()) == 3


def test_opacity_that_varies_is_a_channel_as_in_python(user, tmp_path):
    Image.fromarray(np.moveaxis(VOLUME[:4], 0, -1).astype(np.uint8)).save(
        path := tmp_path / "a.png"
    )
    drop(user, path)
    assert_shows(user, read_image(path))


def write_channels(path, count, axes="CZYX"):
    names = [f"dye {n}" for n in range(count)]
    stated = {"axes": axes, "Channel": {"Name": names}, "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    pixels = np.stack([VOLUME + n for n in range(count)], axes.index("C"))
    tifffile.imwrite(path, pixels, photometric="minisblack", metadata=stated | {"PhysicalSizeZ": 2})


def test_split_stack_keeps_the_unit_the_axes_and_the_names(user, tmp_path):
    from napari.layers._layer_actions import _split_stack

    write_channels(path := tmp_path / "a.ome.tif", 2)
    drop(user, path)
    _split_stack(user.viewer.layers)
    user.wait()
    assert len(user.editor.images.channels) == 2
    assert_shows(user, read_image(path))
    assert user.editor.images.source.canvas(0).unit == "µm"
    assert user.editor.images.doubt is None


def test_channels_that_napari_splits_while_opening_are_calibrated(user, tmp_path):
    write_channels(path := tmp_path / "a.ome.tif", 2, "ZCYX")
    user.viewer.open(path, channel_axis=1)
    user.wait()
    assert_shows(user, read_image(path))


def test_a_second_file_s_channels_have_their_names_until_a_layer_is_renamed(user, tmp_path):
    for name in "ab":
        write_channels(path := tmp_path / f"{name}.ome.tif", 2)
        user.open(path)
    user.editor.images.channels[1].name = "actin"
    user.wait()
    assert user.editor.images.source.channel_names() == ["dye 0", "actin"]


def test_layers_that_were_taken_for_channels_can_be_slices(user, tmp_path):
    np.save(path := tmp_path / "a.npy", VOLUME[:3])
    user.open(path)
    assert "could be" in user.widget.image.summary.text()
    user.choose(user.widget.image.split_axis, "depth")
    assert_shows(user, read_image(path, "ZYX"))
    assert (len(user.viewer.layers), user.editor.images.doubt) == (1, None)


def test_a_time_step_is_no_distance_between_slices(user, tmp_path):
    stated = {"axes": "TYX", "unit": "um", "finterval": 30}
    tifffile.imwrite(
        path := tmp_path / "a.tif", VOLUME, imagej=True, resolution=(4, 4), metadata=stated
    )
    user.open(path)
    user.choose(user.widget.image.axes[0], "depth")
    assert user.editor.images.source.canvas(0).spacing == read_image(path, "ZYX").spacing


def test_a_missing_slice_spacing_is_said_and_can_be_set(user, tmp_path):
    pixels, scribbles, _ = block((6, 32, 32))
    stated = {"axes": "ZYX", "PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25}
    tifffile.imwrite(path := tmp_path / "a.ome.tif", pixels, metadata=stated)
    user.open(path)
    assert "no slice spacing" in user.hint
    user.press(user.widget.classes.rows[2].paint)
    user.editor.labels.scribbles.data = scribbles
    user.unfold("Image setup")
    type_size(user, "Z", "two")
    assert "positive number" in user.hint
    type_size(user, "Z", "1,5")
    assert "slice spacing" not in user.widget.image.summary.text()
    user.unfold("Results")
    drop(user, save(user, tmp_path / "work.divmbest"))
    assert user.editor.canvas.geometry.spacing == (1.5, 0.25, 0.25)
    np.testing.assert_array_equal(user.editor.labels.scribbles.data, scribbles)


def test_a_typed_pixel_size_and_unit_reach_the_table_and_the_labels(solved, tmp_path):
    solved.accept("as classes")
    solved.unfold("Image setup")
    type_size(solved, "Y", "0.5")
    solved.choose(solved.widget.image.pixel_size.unit, "nm")
    solved.unfold("Results")
    table, labels = solved.widget.results.model.table, solved.viewer.layers["accepted classes"].data
    assert table.rows[0][table.header.index("area (nm²)")] == np.count_nonzero(labels) / 4
    with solved.saving_to(path := tmp_path / "labels.tif"):
        solved.press("Export labels…")
    assert read_image(path).spacing == pytest.approx((5e-4, 5e-4))


def test_an_oblique_volume_s_place_reaches_the_table_and_the_labels(user, tmp_path):
    pixels, scribbles, _ = block((6, 32, 32))
    affine = np.array([[-1.6, 1.2, 0, 30], [1.2, 1.6, 0, -8], [0, 0, -3, 5], [0, 0, 0, 1]])
    file = nibabel.Nifti1Image(pixels.T, affine)
    file.header.set_xyzt_units("mm")
    nibabel.save(file, path := tmp_path / "a.nii")
    user.widget.settings.controls["m"].value = 1
    user.open(path)
    user.press(user.widget.classes.rows[2].paint)
    user.editor.labels.scribbles.data = scribbles
    user.segment()
    user.accept("as classes")
    drop(user, save(user, tmp_path / "work.divmbest"))
    user.unfold("Results")
    labels, table = user.viewer.layers["accepted classes"].data, user.widget.results.model.table
    centre = nibabel.affines.apply_affine(affine, np.argwhere(labels.T).mean(axis=0))
    assert [table.rows[0][table.header.index(f"{x} (mm)")] for x in "xyz"] == pytest.approx(centre)
    with user.saving_to(tmp_path / "labels.nii.gz"):
        user.press("Export labels…")
    written = nibabel.load(tmp_path / "labels.nii.gz")
    np.testing.assert_allclose(written.affine, affine, atol=1e-5)
    np.testing.assert_array_equal(written.dataobj, labels.T)


def test_the_brush_lands_under_the_mouse_on_an_axis_that_runs_backwards(user, tmp_path):
    nibabel.save(
        nibabel.Nifti1Image(cells()[0].T, np.diag([-2, 2, 2, 1])), path := tmp_path / "a.nii"
    )
    user.open(path)
    user.paint(2, (40, -30), (40, -50))
    assert user.editor.labels.scribbles.data[20, 20] == 2


def test_a_volume_after_a_plane_opens_at_its_middle(user, tmp_path):
    user.viewer.add_image(cells()[0])
    np.save(path := tmp_path / "a.npy", VOLUME)
    user.open(path)
    assert user.viewer.dims.current_step[0] == 2


def test_an_earlier_file_does_not_set_the_slider_of_the_next(user, tmp_path):
    write_mrc(tmp_path / "a.mrc")
    nibabel.save(nibabel.Nifti1Image(np.ones((9, 8, 7)), np.diag([2, 2, 2, 1])), tmp_path / "b.nii")
    for name in ("a.mrc", "b.nii"):
        user.open(tmp_path / name)
    assert user.viewer.dims.nsteps[0] == 7
    user.choose(user.widget.opening.image, "a.mrc")
    assert_shows(user, read_image(tmp_path / "a.mrc"))
