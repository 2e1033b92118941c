"""Deep features, with the real network. It is downloaded on the first run."""

import sys
from importlib.util import find_spec

import numpy as np
import pytest
from synthetic import ball, discs, iou

from napari_divmbest import Model, Segmenter, segment
from napari_divmbest.evidence import network as deep
from napari_divmbest.segmentation.series import SeriesSegmenter
from napari_divmbest.segmentation.stack import Stack

needs_extra = pytest.mark.skipif(not find_spec("transformers"), reason="needs the deep extra")


def test_without_the_extra_the_install_command_is_given(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ValueError, match=r"napari-divmbest\[deep\].*pip install"):
        segment(*discs()[:2], features="deep", network="never loaded")


@needs_extra
def test_the_network_runs_once_an_image_and_its_model_transfers():
    image, scribbles, truth = discs(painted=3)
    passes = []
    network = deep.load_network("facebook/dinov2-small")
    with network.register_forward_hook(lambda *_: passes.append(1)):
        segmenter = Segmenter(image)
        segmenter.segment(scribbles)
        assert not passes
        segmenter.segment(discs(painted=2)[1], features="deep")
        result = segmenter.segment(scribbles, features="deep")
        assert len(passes) == 1
    assert iou(result.labels[0], truth) > 0.8
    assert not np.array_equal(result.labels, segmenter.segment(scribbles).labels)
    model = Model.from_arrays(result.model.to_arrays())
    assert iou(model.transferable().apply(image.T)[0], truth.T) > 0.8


@needs_extra
def test_a_series_is_encoded_once_for_all_its_solves():
    frames = np.stack([discs(seed=seed)[0] for seed in range(3)])
    film, scribbles = SeriesSegmenter(Stack([frames], "TYX")), np.zeros_like(frames)
    scribbles[0] = discs(painted=2)[1]
    film.segment(scribbles, features="deep", m=1)
    scribbles[0], passes = discs(painted=3)[1], []
    network = deep.load_network("facebook/dinov2-small")
    with network.register_forward_hook(lambda *_: passes.append(1)):
        labels = film.segment(scribbles, features="deep", m=1).labels
    assert not passes
    assert iou(labels[0, 2], discs()[2]) > 0.7


@needs_extra
def test_tiles_cover_an_image_that_one_pass_does_not(monkeypatch):
    monkeypatch.setattr(deep, "_TILE", 14)
    image, scribbles, truth = discs(painted=3)
    assert iou(segment(image, scribbles, features="deep").labels[0], truth) > 0.75


@needs_extra
def test_a_volume_with_a_network_from_a_folder(tmp_path):
    deep.load_network("facebook/dinov2-small").save_pretrained(tmp_path)
    image, scribbles, truth = ball(5)
    result = segment(image, scribbles, features="deep", network=tmp_path)
    assert iou(result.labels[0], truth) > 0.8


@needs_extra
def test_a_folder_without_a_network_is_named(tmp_path):
    with pytest.raises(ValueError, match="cannot load the network"):
        segment(*discs()[:2], features="deep", network=tmp_path)


@needs_extra
@pytest.mark.parametrize("kind", ["ViT", "Dinov2WithRegisters"])
def test_another_kind_of_network_is_refused(tmp_path, kind):
    import transformers

    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = getattr(transformers, f"{kind}Config")(**sizes)
    getattr(transformers, f"{kind}Model")(config).save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="not DINOv2"):
        segment(*discs()[:2], features="deep", network=tmp_path)


@needs_extra
def test_a_network_with_missing_weights_is_refused(tmp_path):
    from transformers import Dinov2Config, Dinov2Model

    sizes = {"hidden_size": 8, "num_attention_heads": 1}
    Dinov2Model(Dinov2Config(num_hidden_layers=1, **sizes)).save_pretrained(tmp_path)
    Dinov2Config(num_hidden_layers=2, **sizes).save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="weights are missing"):
        segment(*discs()[:2], features="deep", network=tmp_path)


@needs_extra
def test_segment_anything_joins_in_and_a_model_does_without_it():
    image, scribbles, truth = discs(painted=3)
    result = segment(image, scribbles, 1, features="deep")
    assert "prompted" in result.model.cues
    assert iou(result.model.apply(image)[0], truth) > 0.8
