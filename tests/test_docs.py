import doctest
import re
import shlex
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from mkdocs.commands.build import build
from mkdocs.config import load_config
from PIL import Image
from skimage.transform import resize

from napari_divmbest import samples
from napari_divmbest.cli import main
from napari_divmbest.cli.options import build_parser

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), ROOT / "training/README.md", *(ROOT / "docs").rglob("*.md")]
TEXTS = {page: page.read_text("utf-8") for page in sorted(PAGES)}
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^(?:\$ )?divmbest (.*)", re.MULTILINE)
WITH_DOCTESTS = [
    ".".join(path.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "src").rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


def each_page_with(pattern):
    pages = [page for page, text in TEXTS.items() if pattern.search(text)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def readers_files(tmp_path, monkeypatch):
    """A working folder with the files that the pages' commands name."""
    monkeypatch.chdir(tmp_path)
    image, strokes = samples.micrograph()
    image = resize(image, (128, 128), preserve_range=True).astype(np.uint8)
    strokes = strokes[::4, ::4]
    for folder in ("images", "strokes", "day2", "plate1"):
        Path(folder).mkdir()
    for name in ("cells", "a", "images/a", "day2/A01", "plate1/DMSO_B02_s1"):
        tifffile.imwrite(f"{name}.tif", image)
    for name in ("strokes", "a_strokes", "strokes/a"):
        Image.fromarray(strokes).save(f"{name}.png")
    for name in ("b", "images/b", "plate1/drug_C02_s1"):
        tifffile.imwrite(f"{name}.tif", image[::-1])
    for name in ("b_strokes", "strokes/b"):
        Image.fromarray(strokes[::-1]).save(f"{name}.png")
    zarr.save_array("brain.zarr", np.stack([image[..., 2]] * 6))
    zarr.save_array("strokes.zarr", np.stack([strokes] * 6))


@each_page_with(EXAMPLE)
def test_the_examples_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    """They carry their own assertions."""
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for example in EXAMPLE.findall(TEXTS[page]):
        exec(compile(example, str(page), "exec"), names)


@each_page_with(COMMAND)
@pytest.mark.usefixtures("readers_files")
def test_the_commands_of_a_page_run_in_order(page):
    for command in COMMAND.findall(TEXTS[page]):
        words = shlex.split(command, comments=True)
        arguments = build_parser().parse_args(words)
        if arguments.command != "gui":  # which would wait until its window is closed
            assert main(words) == 0, command
            assert arguments.output.exists(), command


@pytest.mark.parametrize("module", WITH_DOCTESTS)
def test_the_examples_in_docstrings_hold(module):
    assert doctest.testmod(import_module(module)).failed == 0


def test_the_site_builds_with_no_broken_link(tmp_path):
    """Strictly, so a missing page or anchor, or a page that the menu lacks, ends the build."""
    build(load_config(str(ROOT / "mkdocs.yml"), site_dir=str(tmp_path), strict=True))
    assert (tmp_path / "index.html").exists()


@each_page_with(re.compile(r"\]\("))
def test_the_links_of_a_page_work_in_the_repository(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", TEXTS[page]):
        path, _, anchor = link.partition("#")
        target = (page.parent / path).resolve() if path else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            # GitHub's anchors, which are not always those of MkDocs.
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]
