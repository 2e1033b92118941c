"""Each export, read back by a library that had no part in writing it."""

import json
import shutil
import subprocess
from pathlib import Path

import imagecodecs
import nibabel
import numpy as np
import pytest
import shapely
import tifffile
import zarr
from ome_zarr_models.v04.image import ImageAttrs
from ome_zarr_models.v04.image_label import ImageLabelAttrs
from PIL import Image

from napari_divmbest.io import LABEL_FORMATS, Legend, read_image, write_labels
from napari_divmbest.io.drawings import read_drawing
from napari_divmbest.segmentation.stack import Stack

RANDOM = np.random.default_rng(0)
LEGEND = Legend({1: "stroma", 2: 'tumour "µ"/2'}, {1: "#102030", 2: "#ff8000"})
IMAGEJ = Path("/usr/share/java/ij.jar")


def speckles(*shape):
    """Labels with holes, islands in holes, and pieces that meet at corners."""
    return RANDOM.choice(3, shape, p=(0.2, 0.6, 0.2)).astype(np.uint8)


def image_of(labels, axes="ZYX"):
    ndim = labels.ndim
    geometry = (2, 0.5, 0.25)[-ndim:], ("um",) * ndim, (6, -4, 10)[-ndim:]
    return Stack([labels], axes[-ndim:], *geometry)


def features(path):
    return json.loads(path.read_text())["features"]


def test_geojson_has_valid_polygons_on_the_very_pixels(tmp_path):
    labels = speckles(2, 30, 40)
    write_labels(tmp_path / "a.geojson", labels, image_of(labels), legend=LEGEND)
    again, (y, x), holes = np.zeros_like(labels), np.indices(labels.shape[1:]) + 0.5, 0
    for feature in features(tmp_path / "a.geojson"):
        polygon = shapely.geometry.shape(feature["geometry"])
        inside = shapely.contains_xy(polygon, x, y)
        assert polygon.is_valid
        assert polygon.area == inside.sum()
        holes += len(polygon.interiors)
        name = feature["properties"]["classification"]["name"]
        again[feature["geometry"]["plane"]["z"]][inside] += 1 if name == "stroma" else 2
    assert holes
    assert np.array_equal(again, labels)
    assert feature["properties"]["classification"] == {
        "name": LEGEND.names[2],
        "color": [255, 128, 0],
    }


def test_an_object_is_one_outline_however_many_pieces_it_has(tmp_path):
    labels = np.eye(4, dtype=int) * 300
    write_labels(tmp_path / "a.geojson", labels, image_of(labels), legend=Legend(are_objects=True))
    (feature,) = features(tmp_path / "a.geojson")
    assert shapely.geometry.shape(feature["geometry"]).area == 4
    assert feature["properties"]["measurements"] == {"label": 300}


def test_outlines_of_a_region_of_a_level_lie_on_the_whole_slide(tmp_path):
    slide = Stack([np.zeros((64, 80)), np.zeros((16, 20))], "YX", (0.5, 0.5), ("um", "um"))
    part = slide.at_level(1).crop(np.s_[4:12, 10:18])
    labels = np.zeros((8, 8), int)
    labels[1:3, 2:5] = 1
    write_labels(tmp_path / "a.geojson", labels, part)
    (feature,) = features(tmp_path / "a.geojson")
    assert shapely.geometry.shape(feature["geometry"]).bounds == (48, 20, 60, 28)
    assert np.array_equal(read_drawing(tmp_path / "a.geojson", part).marks.dense((8, 8)), labels)


@pytest.mark.parametrize("name", ["a.zip", "a.geojson"])
@pytest.mark.parametrize("axes", ["YX", "ZYX", "TYX", "TZYX", "XYZ"])
def test_outlines_come_back_as_the_same_strokes(tmp_path, name, axes):
    labels = speckles(*(3, 4, 9, 11)[-len(axes) :])
    image = Stack([labels], axes)
    write_labels(tmp_path / name, labels, image, legend=LEGEND)
    drawing = read_drawing(tmp_path / name, image)
    assert np.array_equal(drawing.marks.dense(labels.shape), labels)
    assert drawing.legend == LEGEND


@pytest.mark.parametrize("name", ["a.zip", "a.geojson", "a.png", "a.cutout.png"])
def test_several_candidates_are_refused_where_one_fits(tmp_path, name):
    labels = speckles(2, 6, 7)
    with pytest.raises(ValueError, match="holds one"):
        write_labels(tmp_path / name, labels, image_of(labels[0]), ["a", "b"])


@pytest.mark.parametrize("ending", LABEL_FORMATS)
def test_every_export_spares_other_files_and_replaces_its_own(tmp_path, ending):
    labels, path = speckles(6, 7), tmp_path / f"a{ending}"
    for value in (0, 1):
        write_labels(path, labels * value, image_of(labels))
    with pytest.raises(FileExistsError, match="another input"):
        write_labels(path, labels, image_of(labels + 1))


def test_the_image_s_own_file_is_never_replaced(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", labels := speckles(6, 7))
    with pytest.raises(ValueError, match="would change the input"):
        write_labels(path, labels, read_image(path), overwrite=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("lowest", [0, 1])
def test_a_cut_out_is_the_photo_without_its_background(tmp_path, dtype, lowest):
    photo = RANDOM.integers(0, np.iinfo(dtype).max, (6, 7, 3), dtype)
    labels = speckles(6, 7) + lowest
    write_labels(path := tmp_path / "a.cutout.png", labels, Stack([photo], "YXC", rgb=True))
    assert np.array_equal(imagecodecs.png_decode(path.read_bytes())[..., :3], photo)
    with Image.open(path) as picture:
        assert np.array_equal(np.array(picture)[..., 3], 255 * (labels > lowest))


def test_a_cut_out_needs_a_picture(tmp_path):
    with pytest.raises(ValueError, match="grey or colour picture"):
        write_labels(tmp_path / "a.cutout.png", speckles(6, 7), Stack([np.zeros((6, 7))], "YX"))


@pytest.mark.parametrize("name", ["b.nii", "b.nii.gz"])
@pytest.mark.parametrize("slices", [1, 5])
def test_nifti_labels_have_the_source_s_affine(tmp_path, name, slices):
    affine = np.array([[0, 0, 3, 5], [-0.8, 0.6, 0, 6], [0.6, 0.8, 0, 7], [0, 0, 0, 1]])
    source = nibabel.Nifti1Image(speckles(7, 6, slices), affine)
    source.header.set_xyzt_units("mm")
    nibabel.save(source, tmp_path / "a.nii")
    image = read_image(tmp_path / "a.nii")
    write_labels(tmp_path / name, image.pixels, image)
    written = nibabel.load(tmp_path / name)
    assert np.array_equal(written.get_fdata(), source.get_fdata())
    assert written.affine == pytest.approx(affine, abs=1e-5)
    assert written.header.get_xyzt_units()[0] == "mm"


def test_nifti_labels_of_dicom_lie_on_the_same_anatomy(tmp_path):
    from pydicom import examples

    examples.ct.save_as(tmp_path / "a.dcm")
    image = read_image(tmp_path / "a.dcm")
    write_labels(tmp_path / "a.nii", speckles(*image.shape), image)
    left, back, up = examples.ct.ImagePositionPatient
    right = -left - 10 * examples.ct.PixelSpacing[1]
    assert nibabel.load(tmp_path / "a.nii").affine @ (10, 0, 0, 1) == pytest.approx(
        (right, -back, up, 1)
    )


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("names", [(), ("more", "less")])
def test_ome_zarr_has_labels_where_ngff_puts_them(tmp_path, names):
    labels = speckles(2, 3, 4, 1100)
    given = labels if names else labels[0]
    write_labels(path := tmp_path / "a.ome.zarr", given, image_of(labels[0]), names, legend=LEGEND)
    root = zarr.open_group(path, mode="r")
    assert "image-label" not in root.attrs
    assert len(ImageAttrs(**root.attrs).multiscales[0].datasets) == 2
    parts = root["labels"].attrs["labels"]
    assert len(parts) == (len(names) or 1)
    for part, expected in zip(parts, labels, strict=False):
        stated = ImageLabelAttrs(**root["labels"][part].attrs).image_label
        assert [colour.rgba for colour in stated.colors] == [(16, 32, 48, 255), (255, 128, 0, 255)]
        again = read_image(path / "labels" / part)
        assert (again.scale, again.translate) == ((2, 0.5, 0.25), (6, -4, 10))
        assert np.array_equal(again.at_level(1).read()[..., 0], expected[:, ::2, ::2])


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif"])
@pytest.mark.parametrize("names", [(), ("a",), ("a", "b", "c")])
def test_a_tiff_keeps_its_origin_and_has_a_colour_table(tmp_path, name, names):
    labels = speckles(len(names) or 1, 4, 6, 7)
    image = image_of(labels[0])
    write_labels(tmp_path / name, labels if names else labels[0], image, names, legend=LEGEND)
    assert read_image(tmp_path / name).translate[-3:] == pytest.approx(image.translate)
    with tifffile.TiffFile(tmp_path / name) as file:
        assert (file.pages.first.colormap[:, :3].T >> 8).tolist()[::2] == [[0, 0, 0], [255, 128, 0]]


def test_the_candidates_of_a_volume_are_channels_in_the_first_description(tmp_path):
    labels = speckles(3, 4, 6, 7)
    write_labels(tmp_path / "a.tif", labels, image_of(labels[0]), ["a", "b", "c"])
    with tifffile.TiffFile(tmp_path / "a.tif") as file:  # Bio-Formats reads only that one.
        pixels = tifffile.xml2dict(file.pages.first.description)["OME"]["Image"]["Pixels"]
    assert [pixels[f"Size{role}"] for role in "CZT"] == [3, 4, 1]


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif", "a.ome.zarr"])
def test_an_unknown_slice_spacing_stays_unknown(tmp_path, name):
    labels = speckles(5, 6, 7)
    write_labels(tmp_path / name, labels, Stack([labels], "ZYX", (0.5,) * 3, (None, "um", "um")))
    again = read_image(tmp_path / name)
    assert (again.units[0], again.spacing) == (None, (0.5, 0.5, 0.5))


@pytest.mark.skipif(
    not (IMAGEJ.exists() and shutil.which("javac")), reason="needs ImageJ and a JDK"
)
def test_imagej_finds_the_same_pixels_in_the_tiff_and_in_the_selections(tmp_path):
    labels = speckles(3, 4, 20, 30)
    image = image_of(labels[0])
    write_labels(tmp_path / "a.tif", labels, image, ["a", "b", "c"], legend=LEGEND)
    write_labels(tmp_path / "a.zip", labels[0], image, legend=LEGEND)
    program = Path(__file__).with_name("AsImageJSees.java")
    command = ["java", "-Djava.awt.headless=true", "-cp", IMAGEJ, program, "a.tif", "a.zip"]
    seen = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True, text=True)
    lists = [json.loads(line) for line in seen.stdout.splitlines() if line.startswith("[")]
    sizes, place, colour, pixels, selected = lists
    assert (sizes, colour) == ([30, 20, 3, 4, 1], [255, 128, 0])
    assert place == pytest.approx([10.25, -3.5, 8])
    assert pixels == labels.ravel().tolist()
    assert selected == labels[0].ravel().tolist()
