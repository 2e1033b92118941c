"""What a job takes of a model: which candidate, and which class is written as 0."""

from dataclasses import asdict, replace
from typing import Any

from numpy.typing import NDArray

from ..errors import settled_by
from ..segmentation.fingerprints import fingerprint
from ..segmentation.model import Model

_NOTABLE_ZOOM, _LARGEST_ZOOM = 1.5, 8


def describe_model(model: Model) -> dict[str, Any]:
    """What a result's record says of the model that made it."""
    nameless = replace(model, channel_names=(), class_names={}, source="")
    # As it is once saved and loaded, which turns a 4 into a 4.0.
    arrays = Model.from_arrays(nameless.to_arrays()).to_arrays().values()
    return {"model": fingerprint(*arrays, whole=True), "settings": asdict(model.settings)}


def candidate_names(model: Model) -> list[str]:
    """Of those that a job writes: objects, if the model was taught with them."""
    return model.object_names if model.splitter else model.names


def check_candidate(count: int, candidate: int) -> None:
    if not 0 <= candidate < count:
        raise ValueError(f"There is no candidate {candidate + 1}: there are {count}.")


def check_transfers(model: Model, candidate: int) -> None:
    """Refuse a candidate that needs strokes on the image, and offer those that do not."""
    check_candidate(len(model.names), candidate)
    if model.transfers[candidate]:
        return
    others = [_title(model, index) for index, works in enumerate(model.transfers) if works]
    offer = f"Choose {', '.join(others)}, or" if others else "Choose"
    message = (
        f"Candidate {_title(model, candidate)} rests on distance from the strokes, so it does "
        f"not transfer to other images. {offer} its stroke-free reading, "
        f'"{model.transferable().names[candidate]}".'
    )
    raise settled_by(ValueError(message), "candidate", "stroke_free")


def check_background(classes: NDArray[Any], background: int | None) -> None:
    if background is not None and background not in classes.tolist():
        listed = ", ".join(map(str, classes.tolist()))
        raise ValueError(f"The background must be one of the classes ({listed}), not {background}.")


def without_background(labels: NDArray[Any], background: int | None) -> NDArray[Any]:
    return labels if background is None else labels * (labels != background)


def _title(model: Model, index: int) -> str:
    return f"{index + 1} ({model.names[index]})"
