"""Deep features never hold up a stroke."""

from dataclasses import replace
from importlib.util import find_spec
from threading import Event

import pytest
from gui.scenes import cells
from gui.test_project import drop, save
from gui.user import pause

from napari_divmbest import Segmenter
from napari_divmbest.cancellation import report_progress


@pytest.fixture
def network(monkeypatch):
    """In place of the real one: it encodes until `gate` is set, then raises `error`, if any."""

    class Network:
        gate, error = Event(), None

        def __init__(self):
            self.encoded, self.solved = [], []

    def prepare(self, settings=None, *, cancel=None):
        if settings and settings.features == "deep":
            fake.encoded.append((self, cancel))
            report_progress(0.4)
            assert fake.gate.wait(60)
            if fake.error:
                raise fake.error

    def standing_in(real):
        def solve(self, scribbles, settings, **options):
            fake.solved.append((settings.features, self, options["previous"]))
            return real(self, scribbles, replace(settings, features="standard"), **options)

        return solve

    fake = Network()
    monkeypatch.setattr(Segmenter, "prepare", prepare)
    for name in ("segment", "preview"):
        monkeypatch.setattr(Segmenter, name, standing_in(getattr(Segmenter, name)))
    yield fake
    fake.gate.set()


def until(condition):
    for _ in range(6000):
        if condition():
            return
        pause(10)
    raise AssertionError("it did not happen")


def choose_deep(user):
    user.widget.settings.controls["features"].value = "deep"


def test_strokes_are_solved_meanwhile_and_again_once_the_image_is_encoded(solved, network):
    choose_deep(solved)
    solved.paint(1, (20, 56), (20, 64), wait=False)
    until(lambda: solved.shown.data[20, 60] == 1 and not solved.widget.solver.is_stale)
    until(lambda: "Encoding the image (40%)" in solved.hint)
    assert "standard features" in solved.hint
    assert {features for features, *_ in network.solved} == {"standard"}
    network.gate.set()
    solved.wait()
    ((encoded, _),) = network.encoded
    assert network.solved[-1] == ("deep", encoded, None)
    assert "standard" not in solved.hint
    solved.paint(2, (64, 62), (64, 70))
    assert network.solved[-1][:2] == ("deep", encoded)
    assert len(network.encoded) == 1


def test_a_network_that_cannot_be_had_is_said_and_tried_again_only_when_asked(solved, network):
    network.error = ValueError("cannot load the network")
    network.gate.set()
    choose_deep(solved)
    solved.wait()
    solved.paint(1, (20, 56), (20, 64))
    assert "standard ones are used. Cannot load the network." in solved.hint
    assert (solved.shown.data[20, 60], len(network.encoded)) == (1, 1)
    network.error = None
    solved.segment()
    assert network.solved[-1][0] == "deep"
    assert "Cannot" not in solved.hint


def test_another_image_stops_the_encoding_and_a_project_starts_none(solved, network, tmp_path):
    choose_deep(solved)
    until(lambda: network.encoded)
    solved.viewer.add_image(cells(1)[0], name="other")
    until(network.encoded[0][1].is_set)
    network.gate.set()
    solved.choose(solved.widget.opening.image, "cells")
    assert network.solved[-1][0] == "deep"
    save(solved, tmp_path / "work.divmbest")
    solved.close_widget()
    solved.open_widget()
    network.encoded.clear()
    drop(solved, tmp_path / "work.divmbest")
    assert solved.candidates
    assert not network.encoded


@pytest.mark.skipif(not find_spec("transformers"), reason="needs the deep extra")
def test_offline_and_without_its_weights_the_real_network_is_named(solved, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    solved.project.change_settings(features="deep", network="nobody/not-downloaded")
    solved.wait(180)
    assert "nobody/not-downloaded" in solved.hint
    assert "internet" in solved.hint
    assert solved.button("Accept").isEnabled()
