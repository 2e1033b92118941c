import csv
import os
import re
import subprocess
import sys
import time
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
import tifffile
from ball_scenes import balls, divmbest
from skimage.measure import label

from napari_divmbest import Model, segment
from napari_divmbest.io import read_image, write_labels
from napari_divmbest.io.finding import find_images
from napari_divmbest.jobs import batch
from napari_divmbest.jobs.batch import EXCLUDED, apply_batch
from napari_divmbest.jobs.figures import ImageLabels
from napari_divmbest.jobs.patterns import NamePattern
from napari_divmbest.jobs.results import read_job, read_results
from napari_divmbest.jobs.tables import write_tables

SHAPE = (48, 56)
TABLES = "images", "objects"
NAMES = "--class-names", "ground,ball", "--background", 1


@pytest.fixture(scope="module")
def model():
    return segment(*balls(SHAPE)[::2], m=3, reading="similar").model


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, model):
    monkeypatch.chdir(tmp_path)
    model.save("m.npz")
    return tmp_path


def save(name, seed=0, pixels=None, **metadata):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    pixels = balls(SHAPE, seed)[0] if pixels is None else pixels
    tifffile.imwrite(name, pixels, ome=True, photometric="minisblack", metadata=metadata)


def rows(name, folder="out"):
    with Path(folder, f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def column(name, table="images"):
    return [row[name] for row in rows(table)]


def apply(*options):
    return divmbest("apply", "m.npz", "in", "-o", "out", *NAMES, *options)


@pytest.mark.parametrize("options", [(), ("--block", 32)])
def test_pixels_without_a_value_count_in_no_figure(options):
    pixels = balls(SHAPE, 1)[0].astype(np.float32)
    pixels[:, :20] = np.nan
    save("in/a.tif", pixels=pixels)
    assert apply(*options) == 0
    (image,) = rows("images")
    area = np.count_nonzero(np.asarray(read_image(next(Path("out").glob("a_*"))).pixels)[:, 20:])
    assert int(image["ball area (px²)"]) == area > 0
    assert int(image["ground area (px²)"]) == 48 * 36 - area
    assert float(image["ball fraction"]) == pytest.approx(area / (48 * 36))
    assert sum(map(int, column("area (px²)", "objects"))) == (0 if options else area)


def test_the_tables_measure_the_labels_in_physical_units_with_their_range(model):
    save("in/drug_B02_s1.tif", 1, PhysicalSizeX=0.5, PhysicalSizeY=0.5)
    assert apply("--pattern", "{condition}_{well}_*") == 0
    (image,), objects = rows("images"), rows("objects")
    inside = tifffile.imread("out/drug_B02_s1_labels.tif") == 2
    assert [image[name] for name in ("file", "condition", "well", "status")] == [
        *("drug_B02_s1.tif", "drug", "B02", "predicted")
    ]
    assert int(image["ball count"]) == len(objects) == label(inside).max()
    assert float(image["ball area (µm²)"]) == inside.sum() / 4
    assert sum(float(row["area (µm²)"]) for row in objects) == inside.sum() / 4
    assert float(objects[0]["x (µm)"]) == pytest.approx(
        np.argwhere(label(inside) == 1)[:, 1].mean() / 2
    )
    assert {(row["class"], row["well"]) for row in objects} == {("ball", "B02")}
    candidates = model.apply(balls(SHAPE, 1)[0]) == 2
    fractions = candidates.mean(axis=(1, 2))
    reported = [float(image[f"ball fraction{end}"]) for end in ("", " low", " high")]
    assert reported == pytest.approx([fractions[0], fractions.min(), fractions.max()])
    assert reported[1] < reported[2]
    assert np.array_equal(inside, candidates[0])


def test_sizes_in_pixels_never_share_a_column_with_micrometres():
    save("in/a.tif", PhysicalSizeX=0.5, PhysicalSizeY=0.5)
    save("in/b.tif")
    assert apply() == 0
    assert [bool(cell) for cell in column("ball area (µm²)")] == [True, False]
    assert [bool(cell) for cell in column("ball area (px²)")] == [False, True]


def test_each_position_and_time_point_has_a_row():
    Path("in").mkdir()
    with tifffile.TiffWriter("in/movie.ome.tif") as file:
        for seed, name in enumerate(("left", "../right")):
            frames = np.stack([balls(SHAPE, seed + time)[0] for time in (0, 2)])
            file.write(frames, metadata={"axes": "TYX", "Name": name, "TimeIncrement": 30})
    assert apply() == 0
    assert column("time (s)") == ["0", "30"] * 2
    assert {cell.lstrip("'") for cell in column("position")} == {"left", "../right"}
    places = [(row["position"], row["time point"]) for row in rows("objects")]
    for row in rows("images"):
        assert places.count((row["position"], row["time point"])) == int(row["ball count"]) > 0
    assert len(list(Path("out/movie").rglob("*_labels.tif"))) == 2


def test_files_that_each_describe_every_position_get_their_own_labels(model):
    Path("in").mkdir()
    images = "".join(
        f'<Image ID="Image:{n}" Name="p{n}"><Pixels ID="Pixels:{n}" DimensionOrder="XYCZT" '
        f'Type="uint8" SizeX="56" SizeY="48" SizeC="1" SizeZ="1" SizeT="1">'
        f'<Channel ID="Channel:{n}:0" SamplesPerPixel="1"/><TiffData IFD="0" PlaneCount="1">'
        f'<UUID FileName="s{n}.ome.tif">urn:uuid:{n}</UUID></TiffData></Pixels></Image>'
        for n in range(3)
    )
    for n in range(3):
        xml = f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{n}">'
        options = {"description": f"{xml}{images}</OME>", "metadata": None, "ome": False}
        tifffile.imwrite(f"in/s{n}.ome.tif", balls(SHAPE, n)[0], compression="lzw", **options)
    report = apply_batch(model, "in", "out")
    assert [file.output.name for file in report.files] == [f"s{n}_labels.tif" for n in range(3)]
    for n, file in enumerate(report.files):
        assert np.array_equal(tifffile.imread(file.output), model.apply(balls(SHAPE, n)[0])[0])


def test_failed_excluded_and_empty_images_have_rows_and_no_folder_is_named(folder):
    save("in/a.tif")
    save("in/blurred.tif", 1)
    save("in/empty.tif", pixels=balls(SHAPE, radius=-1)[0])
    Path("in/cut.tif").write_text("no image")
    command = "apply", "m.npz", folder / "in", "-o", folder / "out", *NAMES
    for options in (["--exclude", "blur*"], ["--resume"]):  # An exclusion is remembered.
        assert divmbest(*command, *options) == 1
        assert column("status") == ["predicted", "excluded", "failed", "predicted"]
        assert column("ball count")[1:] == ["", "", "0"]
    assert "Cannot read cut.tif" in column("notes")[2]
    for path in Path("out").rglob("*.*"):
        assert path.is_dir() or folder.name.encode() not in path.read_bytes()
    Path("in/cut.tif").unlink()
    Path("in/empty.tif").unlink()
    assert divmbest(*command, "--resume", "--exclude") == 0
    assert column("status") == ["predicted", "predicted"]


def test_accepted_labels_stand_in_and_outlast_the_next_model(model):
    for seed, name in enumerate("abcd"):
        save(f"in/{name}.tif", seed)
    accepted = np.ones(SHAPE, np.uint8)
    accepted[:4, :10] = 2
    objects = (accepted - 1) * (1 + (np.arange(56) > 4))
    verdicts = {"a.tif": ImageLabels(accepted, objects), "b.tif": EXCLUDED}
    assert apply() == 0
    write_labels("out/c_labels.tif", accepted, read_image("in/c.tif"), curated=True)
    options = {"background": 1, "measure": True, "resume": True}
    apply_batch(model, "in", "out", review=lambda path, _: verdicts.get(path.name), **options)
    segment(*balls(SHAPE)[::2], m=2, reading="similar").model.save("m.npz")
    assert apply() == 0
    assert column("status") == ["reviewed", "excluded", "reviewed", "predicted"]
    assert column("ball count")[:3] == ["2", "", "1"]
    assert column("ball area (px²)")[:3] == ["40", "", "40"]
    assert column("ball count low")[0] == ""
    first = read_results("out")[0]
    assert Path("out", first.image).samefile("in/a.tif")
    assert np.array_equal(tifffile.imread(Path("out", first.objects)), objects)
    assert np.array_equal(tifffile.imread(Path("out", first.labels)), accepted & 2)


def test_a_batch_can_be_followed_and_taken_up_from_its_folder_alone(model):
    save("in/a.tif")
    save("in/b.tif", 1)
    Path("in/c.tif").write_text("no image")
    assert apply("--candidate", 2, "--spacing", "2,2") == 1
    stored, options = read_job("out")
    ended, (_, *later) = {}, find_images([Path("in")])
    options |= {"measure": True, "resume": True, "finished": ended.__setitem__}
    report = apply_batch(stored, later, "out", **options)
    assert [file.status for file in report.files] == ["skipped", "failed"]
    assert [ended[found] for found in later] == read_results("out")[1:]
    assert options["class_names"] == {1: "ground", 2: "ball"}


def test_an_image_that_fails_does_not_displace_the_one_whose_name_it_has():
    save("day1/A01.tif", 1)
    save("day2/A01.tif", 2)
    assert [divmbest("apply", "m.npz", day, "-o", "out") for day in ("day1", "day2")] == [0, 1]
    assert column("status") == ["predicted", "failed"]


def test_runs_that_share_a_folder_give_one_table():
    for seed in range(3):
        save(f"in/w{seed}.tif", seed)
        assert divmbest("apply", "m.npz", f"in/w{seed}.tif", "-o", "parts", *NAMES) == 0
    assert apply() == 0
    assert all(rows(name) == rows(name, "parts") for name in ("images", "objects"))


def test_a_killed_batch_resumes_to_whole_tables_and_leaves_nothing_behind():
    for seed in range(30):
        save(f"in/w{seed}.tif", seed)
    command = sys.executable, "-m", "napari_divmbest", "apply", "m.npz", "in", "-o", "out", *NAMES
    with subprocess.Popen(list(map(str, command))) as job:
        while job.poll() is None and len(list(Path("out").glob("*_labels.tif"))) < 5:
            time.sleep(0.002)
        job.kill()
    assert not Path("out/images.csv").exists()
    assert apply("--resume") == 0
    assert divmbest("apply", "m.npz", "in", "-o", "whole", *NAMES) == 0
    assert all(rows(name) == rows(name, "whole") for name in ("images", "objects"))
    listings = [{os.path.relpath(p, top) for p in Path(top).rglob("*")} for top in ("out", "whole")]
    assert listings[0] == listings[1]


def test_a_resume_measures_labels_that_were_written_without_tables():
    save("in/a.tif")
    assert apply("--no-tables") == 0
    assert [path.name for path in Path("out").iterdir()] == ["a_labels.tif"]
    assert apply("--resume") == 0
    assert int(column("ball count")[0]) > 0


def test_an_edited_table_is_kept(capsys):
    save("in/a.tif")
    assert apply() == 0
    with Path("out/images.csv").open("a") as file:
        file.write("my remark")
    assert apply() == 1
    assert "--overwrite" in capsys.readouterr().err
    assert Path("out/images.csv").read_bytes().endswith(b"my remark")


def test_labels_in_blocks_have_their_sizes():
    save("in/a.tif")
    assert apply("--block", 32) == 0
    inside = read_image("out/a_labels.ome.zarr").read() == 2
    assert float(column("ball fraction")[0]) == pytest.approx(inside.mean())
    assert "not measured" in column("notes")[0]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.pictures, self.text = set(), [], [], ""
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]
        self.pictures += [value for name, value in attributes if name == "alt"]

    def handle_data(self, data):
        self.text += data


def test_the_report_is_one_file_with_the_doubtful_first_and_users_text_stays_text(model):
    noise = np.random.default_rng(0).normal(0, 14, SHAPE)
    save("in/=1+1_a.tif")
    save("in/MARCH1_&lt;.tif", pixels=(balls(SHAPE)[0] + noise).clip(0, 255).astype("u1"))
    Path("in/cut_x.tif").write_text("no image")
    apply_batch(model, "in", "out", measure=True)
    names = {1: "<u>ground</u>", 2: '"><u>ball --> {{ 7 }}'}
    page = Page(write_tables("out", pattern="{condition}_*", class_names=names).report)
    assert not page.tags & {"u", "script", "link"}
    assert all(name in page.text for name in (*names.values(), "MARCH1_&lt;.tif", "Cannot read"))
    assert all(re.match(r"data:image/jpeg;base64,.{99}|#|\w+\.csv", link) for link in page.links)
    doubts = {result.file: result.doubt for result in read_results("out") if result.labels}
    assert [alt.split()[-1] for alt in page.pictures] == sorted(doubts, key=doubts.get)[::-1]
    assert column("condition") == ["'=1+1", "'MARCH1", "cut"]


@pytest.mark.parametrize("pattern", ["plain", "{well", "{a}_{a}", "{}", "{file}_*"])
def test_a_bad_pattern_is_refused_before_the_work(capsys, pattern):
    save("in/a.tif")
    assert apply("--pattern", pattern) == 2
    assert "--pattern" in capsys.readouterr().err
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("pattern", "fields"),
    [
        ("{condition}_{well}_*.tif", {"condition": "wt", "well": "B02"}),
        ("*_{well}_s{site}", {"well": "B02", "site": "1"}),
        (r"{day}\{rest}", {"day": "day (1)", "rest": "wt_B02_s1"}),
        ("{condition}-{well}", {}),
    ],
)
def test_patterns(pattern, fields):
    assert NamePattern.parse(pattern).read("../x/day (1)/wt_B02_s1.TIF") == fields


def accepting(labels):
    return lambda *_: ImageLabels(labels)


ACCEPTED = np.pad(np.full((4, 10), 2, np.uint8), ((0, 44), (0, 46)), constant_values=1)


@pytest.mark.parametrize("first", ["tif", "geojson"])
def test_accepted_labels_are_measured_and_written_in_any_format(model, first):
    save("in/a.tif")
    apply_batch(model, "in", "out", format=first, measure=True, resume=True)
    options = {"format": first, "measure": True, "resume": True, "review": accepting(ACCEPTED)}
    assert not apply_batch(model, "in", "out", **options).failed
    assert apply("--format", "png", "--resume") == 0
    assert (column("status"), column("ball area (px²)")) == (["reviewed"], ["40"])
    assert np.array_equal(read_image("out/a_labels.png").pixels, ACCEPTED)


def test_accepted_labels_keep_their_classes_under_another_background(model):
    save("in/a.tif")
    apply_batch(model, "in", "out", background=2, review=accepting(ACCEPTED))
    assert apply() == 0
    assert column("ball area (px²)") == ["40"]


def test_a_batch_from_python_is_resumed_by_the_command(model, capsys):
    save("in/a.tif")
    apply_batch(model, "in", "out", background=1, measure=True)
    assert apply("--resume") == 0
    assert "0 done, 1 skipped" in capsys.readouterr().out


def test_processes_give_what_threads_give(monkeypatch):
    monkeypatch.setenv("DIVMBEST_THREADS", "2")
    monkeypatch.setattr(batch, "_IMAGES_A_PROCESS", 2)
    for seed in range(4):
        save(f"in/{seed}.tif", seed, None if seed else np.zeros((3, *SHAPE), np.uint8))
    assert apply() == 1
    report = apply_batch(Model.load("m.npz"), "in", "threads", background=1, measure=True)
    assert [file.status for file in report.files] == ["failed", "done", "done", "done"]
    write_tables("threads", class_names={1: "ground", 2: "ball"})
    assert [rows(name) for name in TABLES] == [rows(name, "threads") for name in TABLES]


def test_rows_go_by_number_and_a_file_server_s_litter_has_none():
    for name in ("well 10.tif", "well 2.tif", "@eaDir/thumb.tif", "$RECYCLE.BIN/old.tif"):
        save(f"in/{name}")
    for name in ("notes.txt~", "plots.pzfx", "~$map.xlsm", "old.tar.gz"):
        Path("in", name).write_text("x")
    assert apply() == 0
    assert column("file") == ["well 2.tif", "well 10.tif"]


def test_figures_do_not_outlive_their_labels():
    save("in/a.tif")
    assert apply() == 0
    assert apply("--candidate", 3, "--no-tables") == 0
    assert read_results("out") == []


@pytest.mark.parametrize("options", [(), ("--block", 32), ("--block", 64)])
def test_a_dropped_frame_is_named_and_not_measured_and_costs_no_other(options):
    image = balls(SHAPE)[0]
    save("in/a.ome.tif", pixels=np.stack([0 * image, image, image]), axes="TYX")
    save("in/b.ome.tif", pixels=np.stack([0 * image, image, 0 * image]), axes="TYX")
    assert apply(*options) == 1
    assert column("status") == ["predicted"] * 3 + ["failed"]
    assert [bool(cell) for cell in column("ball fraction")] == [False, True, True, False]
    assert "time point 1 of 3" in column("notes")[0]


@pytest.mark.parametrize("options", [("--format", "ome.zarr"), ("--block", 32)])
def test_ome_zarr_has_the_classes_names(options):
    save("in/a.tif")
    attributes = Path("out/a_labels.ome.zarr/labels/segmentation/.zattrs")
    assert apply(*options) == 0
    assert '"ball"' in attributes.read_text()
    assert apply(*options, "--resume", "--class-names", "ground,bead") == 0
    assert '"bead"' in attributes.read_text()


@pytest.mark.parametrize(
    "name", ["b [1].tif", "B [1]", "b*\r", "\ufeffb*", r".\in\old\b [1].tif", "old/", "{}/old/b*"]
)
def test_an_image_is_excluded_however_its_name_is_typed(folder, capsys, name):
    save("in/a.tif")
    save("in/old/b [1].tif")
    assert apply("--exclude", name.format(folder / "in"), "typo", folder.name) == 0
    assert column("status") == ["predicted", "excluded"]
    assert capsys.readouterr().err.count("fits none") == 2


def test_a_pattern_reads_the_names_that_the_user_sees():
    save("store/3f_9a.tif")
    save("drug/a_B02.tif", 1)
    Path("drug/b_B03.tif").symlink_to("../store/3f_9a.tif")
    for pattern, name, cells in (
        ("*_{well}", "well", ["B02", "B03"]),
        ("{c}/a_*", "c", ["drug", ""]),
    ):
        assert divmbest("apply", "m.npz", "drug", "-o", "drug/out", "--pattern", pattern) == 0
        assert [row[name] for row in rows("images", "drug/out")] == cells


def test_files_of_one_name_are_told_apart_by_their_folders():
    save("in/day1/A01.tif", 1)
    save("in/day2/A01.tif", 2)
    assert divmbest("apply", "m.npz", *Path("in").glob("*/A01.tif"), "-o", "out") == 0
    assert column("file") == ["day1/A01.tif", "day2/A01.tif"]
    assert Path("out/day2/A01_labels.tif").exists()


def test_channels_of_one_name_each_have_their_columns():
    image, _, strokes = balls(SHAPE)
    pixels = np.stack([image, image // 2])
    save("in/a.ome.tif", pixels=pixels, axes="CYX", Channel={"Name": ["GFP", "GFP"]})
    model = segment(pixels, strokes, m=1, channel_axis=0, reading="similar").model
    apply_batch(model, "in", "out", measure=True)
    write_tables("out")
    first = rows("objects")[0]
    assert int(first["max GFP [1]"]) // 2 == int(first["max GFP [2]"])


def test_a_further_input_renames_labels_and_brings_back_no_older_figures(model):
    for seed, name in enumerate(["in/a", "in/b", "in/c", "in/d", "more/e"]):
        save(f"{name}.tif", seed)
    assert apply() == 0
    apply_batch(model, "in/a.tif", "out", measure=True, review=accepting(ACCEPTED))
    assert divmbest("apply", "m.npz", "in", "more", "-o", "out", "--candidate", 2) == 0
    assert column("status") == ["reviewed", *["predicted"] * 4]
    assert {cell[-1] for cell in column("model")[1:]} == {"2"}


def test_labels_that_do_not_lie_on_their_image_are_refused(model):
    save("in/a.tif")
    assert apply_batch(model, "in", "out", review=accepting(ACCEPTED.T)).failed
    for labels, names in (ACCEPTED.T, ()), (ACCEPTED / 4, ()), ([ACCEPTED] * 3, "ab"):
        with pytest.raises(ValueError, match=r"needs|whole numbers"):
            write_labels("b.tif", labels, read_image("in/a.tif"), names)
