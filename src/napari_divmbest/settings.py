"""Every choice that a user can make, described once for Python, the command line and the widget."""

from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

MOST_CLASSES = 200


def _setting(default: Any, label: str, help: str, *, advanced: bool = True, **limits: Any) -> Any:
    """A field. `limits` is min, max and step, or choices as {value: plain label}."""
    metadata = {"label": label, "help": help, "advanced": advanced, **limits}
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Settings:
    """How to segment. Each field's metadata holds its label, its help text and its limits."""

    m: int = _setting(
        5, "Candidates", "How many segmentations to offer.", advanced=False, min=1, max=32, step=1
    )
    diversity: float = _setting(
        1.0,
        "Diversity",
        "How far the candidates stray from the best fit. 1 is chosen to suit the image.",
        advanced=False,
        min=0.0,
        max=4.0,
        step=0.05,
    )
    smoothness: float = _setting(
        1.0,
        "Smoothness",
        "Raise it for shorter outlines and fewer specks; lower it for more detail.",
        advanced=False,
        min=0.0,
        max=8.0,
        step=0.05,
    )
    thin: bool = _setting(
        False,
        "Keep thin structures",
        "Keep legs, twigs, neurites and vessels in every candidate. This takes longer.",
        advanced=False,
    )
    objects: bool = _setting(
        False,
        "Separate objects",
        "Give each cell or particle its own number. Paint one stroke inside each of a few.",
        advanced=False,
    )
    border: int = _setting(
        0,
        "Border class",
        "For separate objects: the class that is painted between touching ones. 0 means none.",
        min=0,
        max=2**31 - 1,
        step=1,
    )
    reading: str = _setting(
        "auto",
        "Strokes mean",
        "What the strokes say. Choosing one reading gives variations on that one answer.",
        advanced=False,
        choices={
            "auto": "Try several readings",
            "likeliest": "The best guess",
            "similar": "All that looks like this",
            "touched": "Only what I touched",
            "nearest": "The nearest stroke decides",
            "thin": "Thin structures too",
            "smooth": "Large, smooth regions",
            "detail": "Every small detail",
            "lines": "Lines a pixel wide",
            "pixels": "Pixel by pixel",
            "colour": "Colour alone",
            "paper": "Cooperative-cuts paper",
            "likeliest_touched": "The best guess, where touched",
            "likeliest_alike": "The best guess, by looks alone",
            **{f"guess{number}": f"Guess {number}" for number in range(2, 7)},
        },
    )
    absolute: bool = _setting(
        False,
        "Absolute brightness",
        "Take other images' and time points' values as they are, without levelling their exposure. "
        "Tick it if brightness itself defines the classes, as in CT.",
    )
    features: str = _setting(
        "standard",
        "Features",
        "'deep' adds DINOv2 and Segment Anything. It needs the deep extra and one download.",
        choices={"standard": "Colour and texture", "deep": "Also deep networks"},
    )
    network: str = _setting(
        "facebook/dinov2-small",
        "Network",
        "For deep features: a DINOv2 model on the Hugging Face hub, or a folder that holds one.",
    )
    method: str = _setting(
        "joint",
        "Method",
        "How the diverse labelings of one energy are found.",
        choices={"joint": "Joint", "greedy": "Greedy", "clique": "Clique encoding"},
    )
    k: int = _setting(
        0,
        "Clique size",
        "For clique encoding: how many labelings are solved together. 0 means all.",
        min=0,
        max=32,
        step=1,
    )
    measure: str = _setting(
        "hamming",
        "Diversity measure",
        "What counts as different. All but hamming need the greedy method.",
        choices={
            "hamming": "Hamming",
            "label_cost": "Label cost",
            "label_transitions": "Label transitions",
            "hamming_ball": "Hamming ball",
            "hamming+hamming_ball": "Hamming plus ball",
            "hamming+label_cost+label_transitions": "Hamming plus labels",
            "hamming,hamming_ball,label_cost,label_transitions": "Each in turn",
        },
    )
    keep_map: bool = _setting(
        False, "Keep the best fit", "Keep the labeling of least energy among the candidates."
    )
    superpixels: int = _setting(
        0,
        "Superpixels",
        "Solve on about this many SLIC superpixels. 0 solves on pixels.",
        min=0,
        max=1_000_000,
        step=500,
    )
    groups: int = _setting(
        16,
        "Edge groups",
        "For thin structures: how many kinds of edge to tell apart.",
        min=1,
        max=64,
        step=1,
    )
    threshold: float = _setting(
        0.003,
        "Discount threshold",
        "For thin structures: the share of an edge group's weight that is paid in full.",
        min=0.0,
        max=1.0,
        step=0.001,
    )
    slope: float = _setting(
        0.03,
        "Discount slope",
        "For thin structures: the price of boundary past the threshold. 1 is no discount.",
        min=0.0,
        max=1.0,
        step=0.01,
    )

    def __post_init__(self) -> None:
        if self.border is None:
            object.__setattr__(self, "border", 0)
        for setting in fields(self):
            name, limits = setting.name, setting.metadata
            kind: Any = type(setting.default)
            value = getattr(self, name)
            if "choices" in limits and value not in tuple(limits["choices"]):
                choices = ", ".join(map(repr, limits["choices"]))
                raise ValueError(f"{name} must be one of {choices}, not {value!r}")
            if "min" in limits and not (
                isinstance(value, Integral if kind is int else Real)
                and limits["min"] <= value <= limits["max"]
            ):
                number = "a whole number" if kind is int else "a number"
                raise ValueError(
                    f"{name} must be {number} from {limits['min']} to {limits['max']}, "
                    f"not {value!r}"
                )
            if kind is bool and value not in (True, False):
                raise ValueError(f"{name} must be True or False, not {value!r}")
            object.__setattr__(self, name, kind(value))  # NumPy scalars and paths are not JSON
        if self.measure != "hamming" and self.method != "greedy":
            raise ValueError(f"the {self.measure} measure needs the greedy method")
        if self.k and self.method != "clique":
            raise ValueError("k is the clique size: choose the clique method, or leave k at 0")


def with_implied_method(changes: dict[str, Any]) -> dict[str, Any]:
    """Add the only method that has the measure or clique size among these, unless one is named."""
    if changes.get("measure", "hamming") != "hamming":
        return {"method": "greedy"} | changes
    return {"method": "clique"} | changes if changes.get("k") else changes
