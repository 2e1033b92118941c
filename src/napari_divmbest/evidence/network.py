"""Learned features: a DINOv2 network's description of each patch of an image."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

from ..arrays import Array, Floats
from ..cancellation import check_cancelled, report_progress

_KINDS = {"DINOv2": ("Dinov2Model", ["dinov2"]), "SAM 2": ("Sam2Model", ["sam2", "sam2_video"])}
_REVISIONS = {
    "facebook/sam2.1-hiera-tiny": "de431c4043854a71d8101e17995dfe596bf101a5",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
}
_TILE = 40  # patches along the side of one pass of the network
_OVERLAP = 4  # patches of a tile that only give its neighbours their context
_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_DEVIATION = (0.229, 0.224, 0.225)


def patch_size(shape: Sequence[int], spacing: Sequence[float]) -> float:
    """The side of a patch: one tile spans the image, unless that is too coarse or too fine."""
    longest = max(np.multiply(shape, spacing)[-2:])
    return float(np.clip(longest / _TILE, 4, 40))


@lru_cache(maxsize=2)  # A batch asks once for every file.
def load_network(name: str, kind: str = "DINOv2") -> Any:
    """From the Hugging Face hub or a folder, on a GPU if there is one."""
    try:
        import torch
        import transformers
    except ImportError as error:
        raise ValueError(
            "deep features need the extra napari-divmbest[deep]: in the project's folder, run "
            'pip install ".[deep]"'
        ) from error
    try:
        revision = _REVISIONS.get(name, "main")
        class_name, model_types = _KINDS[kind]
        stated, _ = transformers.PretrainedConfig.get_config_dict(name, revision=revision)
        if (found := stated.pop("model_type", "nameless")) not in model_types:
            raise ValueError(f"it is a {found} network, and not {kind}")
        network = getattr(transformers, class_name)
        loaded = network.from_pretrained(
            name,
            config=network.config_class.from_dict(stated),
            revision=revision,
            use_safetensors=True,
            output_loading_info=True,
        )
        model, missing = loaded[0], loaded[1]["missing_keys"]
        if missing:
            raise ValueError(f"{len(missing)} of its weights are missing")
    except (OSError, ValueError, RuntimeError) as error:
        advice = (
            "" if Path(name).is_dir() else " (its first use needs the internet, to download it)"
        )
        raise ValueError(f"cannot load the network {name!r}{advice}: {error}") from error
    device = (
        "cuda"
        if torch.cuda.is_available()
        else "mps"
        if torch.backends.mps.is_available()
        else "cpu"
    )
    return model.to(device).eval()


def as_input(rgb: Floats, shape: Sequence[int]) -> Any:
    """A plane, (3, height, width) in 0..1, as a network takes it."""
    import torch

    pixels = torch.nn.functional.interpolate(
        torch.from_numpy(rgb)[None], list(shape), mode="bilinear", antialias=True
    )
    mean, deviation = torch.tensor([_IMAGENET_MEAN, _IMAGENET_DEVIATION])[..., None, None]
    return (pixels - mean) / deviation


def describe_patches(
    rgb: Floats, spacing: Sequence[float], patch: float, network: str, cancel: Event | None
) -> Array:
    """Features (*slices, rows, columns, features) of `rgb`, (3, *slices, height, width) in 0..1."""
    model = load_network(network)
    import torch

    side = model.config.patch_size
    grid = [
        math.ceil(round(length / patch, 3)) for length in np.multiply(rgb.shape[-2:], spacing[-2:])
    ]
    features = np.empty((*rgb.shape[1:-2], *grid, model.config.hidden_size), np.float16)
    for index in np.ndindex(rgb.shape[1:-2]):
        pixels = as_input(rgb[:, *index], [side * count for count in grid])
        for (top, bottom, y), (left, right, x) in product(*map(_tiles, grid)):
            check_cancelled(cancel)
            tile = pixels[..., side * top : side * bottom, side * left : side * right]
            with torch.inference_mode():
                tokens = model(pixel_values=tile.to(model.device)).last_hidden_state[0, 1:]
            patches = tokens.reshape(bottom - top, right - left, -1).cpu().numpy()
            features[index][y:bottom, x:right] = patches[y - top :, x - left :]
            rows = y + (bottom - y) * right / grid[1]
            report_progress((sum(index) + rows / grid[0]) / math.prod(rgb.shape[1:-2]))
    return features


def _tiles(count: int) -> Iterator[tuple[int, int, int]]:
    """The start and the stop of each tile along an axis, and where it takes over from the last."""
    tiles = max(1, math.ceil((count - 2 * _OVERLAP) / (_TILE - 2 * _OVERLAP)))
    for start in np.linspace(0, max(count - _TILE, 0), tiles).astype(int).tolist():
        yield start, min(start + _TILE, count), start + _OVERLAP if start else 0
