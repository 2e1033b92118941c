import pytest
import zarr

from napari_divmbest.io import list_images, read_image


def write_image(group, levels, units):
    """`levels` has each one's shape, scale and translation."""
    datasets = []
    for number, (shape, scale, shift) in enumerate(levels):
        group.create_array(str(number), shape=shape, dtype="u1", fill_value=len(group.path))
        steps = [{"type": "scale", "scale": scale}, {"type": "translation", "translation": shift}]
        datasets.append({"path": str(number), "coordinateTransformations": steps})
    axes = [
        {"name": name, "type": "time" if name == "t" else "space"}
        | ({"unit": unit} if unit else {})
        for name, unit in units.items()
    ]
    metadata = {"multiscales": [{"axes": axes, "datasets": datasets}]}
    group.attrs.update(metadata if group.metadata.zarr_format == 2 else {"ome": metadata})


@pytest.fixture(params=[2, 3])
def root(tmp_path, request):
    return zarr.open_group(tmp_path / "a.zarr", mode="w", zarr_format=request.param)


def test_each_level_has_its_own_transform(tmp_path, root):
    levels = [((n, 9, 9), [size, 1, 1], [size / 4, 0, 0]) for n, size in ((15, 2), (7, 4), (3, 8))]
    write_image(root, levels, dict.fromkeys("zyx", "micrometer"))
    image = read_image(tmp_path / "a.zarr")
    for level in (image.at_level(2), image.at_level(1).at_level(1)):
        assert (level.scale[0], level.translate[0]) == (8, 2)


def test_a_depth_without_a_unit_is_unknown_and_days_are_kept(tmp_path, root):
    units = {"t": "day", "z": None, "y": "nanometer", "x": "nanometer"}
    write_image(root, [((2, 5, 9, 9), [3, 1, 200, 200], [0] * 4)], units)
    image = read_image(tmp_path / "a.zarr")
    assert (image.units[:2], image.scale[0]) == (("day", None), 3)
    assert image.spacing == pytest.approx((0.2, 0.2, 0.2))
    assert "no slice spacing" in image.notes[0]


def test_a_plate_s_wells_are_those_that_it_lists_and_has(tmp_path, root):
    for name in ("B/2/0", "A/1/0", "scratch"):
        write_image(root.create_group(name), [((9, 9), [1, 1], [0, 0])], dict.fromkeys("yx"))
    root.attrs["plate"] = {"wells": [{"path": well} for well in ("A/1", "A/2", "B/2")]}
    assert [entry.name for entry in list_images(tmp_path / "a.zarr")] == ["A/1/0", "B/2/0"]


def test_each_field_of_a_plate_is_an_image_and_labels_are_not(tmp_path, root):
    for name in ("B/10/0", "B/2/0", "B/2/0/labels/cells"):
        write_image(root.create_group(name), [((9, 9), [1, 1], [0, 0])], dict.fromkeys("yx"))
    assert [entry.name for entry in list_images(tmp_path / "a.zarr")] == ["B/2/0", "B/10/0"]
    assert read_image(tmp_path / "a.zarr", image="B/10/0").read().max() == len("B/10/0")
    with pytest.raises(ValueError, match="holds 2 images"):
        read_image(tmp_path / "a.zarr")
