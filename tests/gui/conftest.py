import gc
import os
import sys
from dataclasses import asdict

import pytest

from napari_divmbest import Settings

# An empty path keeps napari from reading or writing the settings of whoever runs the tests.
os.environ["NAPARI_CONFIG"] = ""


@pytest.fixture(scope="session")
def viewer(request):
    """One real viewer for all the tests, because making one takes seconds."""
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
        pytest.skip("no display: install Xvfb")
    import napari

    request.getfixturevalue("qapp")
    viewer = napari.Viewer()
    viewer.window.resize(1366, 768)
    yield viewer
    gc.unfreeze()
    viewer.close()


@pytest.fixture
def user(viewer, qtbot, recovery_folder):
    """Someone at an empty viewer with the widget open."""
    from gui.user import User

    gc.collect()
    gc.freeze()  # napari collects garbage at each removal of a layer, which is slow otherwise
    user = User(viewer)
    user.widget.settings.controls["m"].value = 3  # making layers takes most of a test's time
    yield user
    user.close_widget()
    viewer.layers.clear()
    user.editor.open_project(None)
    user.project.change_settings(**asdict(Settings()))
    viewer.dims.ndisplay = 2


@pytest.fixture
def solved(user):
    """The same, with scribbled cells and their candidates on screen."""
    from gui.scenes import cells

    image, scribbles, _ = cells()
    user.viewer.add_image(image, name="cells")
    user.viewer.add_labels(scribbles, name="scribbles")
    user.segment()
    return user


@pytest.fixture
def solves(monkeypatch):
    """The cancel events of the solves that start from now on. Clear `gate` to hold them up."""
    from threading import Event

    from napari_divmbest import Segmenter

    class Solves(list):
        gate = Event()

    def segment(self, *arguments, **options):
        solves.append(options.get("cancel"))
        assert solves.gate.wait(20)
        return real(self, *arguments, **options)

    solves, real = Solves(), Segmenter.segment
    solves.gate.set()
    monkeypatch.setattr(Segmenter, "segment", segment)
    yield solves
    solves.gate.set()
