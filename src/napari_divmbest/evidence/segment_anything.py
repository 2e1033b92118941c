"""Segment Anything 2.1 (Ravi et al. 2024): an image is encoded once, and then asked at points."""

from pathlib import Path

import numpy as np

from ..arrays import Array, Floats
from .network import as_input, load_network

_ON_THE_HUB = "facebook/sam2.1-hiera-tiny"
_SIDE = 1024


def source_beside(network: str) -> str | None:
    """Whoever keeps DINOv2 in a folder works offline, and may keep this in its subfolder."""
    if not Path(network).is_dir():
        return _ON_THE_HUB
    return str(folder) if (folder := Path(network, "sam2")).is_dir() else None


def encode(rgb: Floats, source: str) -> list[Array]:
    """`rgb` is (3, height, width) in 0..1."""
    model = load_network(source, "SAM 2")
    import torch

    with torch.inference_mode():
        maps = model.get_image_embeddings(as_input(rgb, (_SIDE, _SIDE)).to(model.device))
    return [one.half().cpu().numpy() for one in maps]


def ask(encoding: list[Array], source: str, inside: Array, outside: Array) -> Floats:
    """A square map of logits. Points are (count, 2): y and x, from 0 to 1."""
    model = load_network(source, "SAM 2")
    import torch

    points = np.concatenate([inside, outside])[:, ::-1] * _SIDE
    labels = np.arange(len(points)) < len(inside)
    with torch.inference_mode():
        answer = model(
            image_embeddings=[torch.from_numpy(one).float().to(model.device) for one in encoding],
            input_points=torch.from_numpy(points).float()[None, None].to(model.device),
            input_labels=torch.from_numpy(labels).long()[None, None].to(model.device),
            multimask_output=False,
        )
    logits: Floats = answer.pred_masks[0, 0, 0].float().cpu().numpy()
    return logits
