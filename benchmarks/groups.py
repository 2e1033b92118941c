"""Kinds of image that are held out together, since they are related."""

from pathlib import Path

GROUPS = (
    ("photos", "ecssd", "thin", "superalloy", "acdc", "acdc3d", "hippocampus3d", "roads"),
    ("nuclei", "hela_nuclei", "embryo3d", "fetal", "scenes", "streets", "retina", "particles"),
    ("membranes", "mito3d", "myelin", "skin", "bacteria", "dic", "blood", "glands"),
)


def numbers_without(kind, work):
    """Where `training/train.py` leaves the weigher that has not seen this kind's group."""
    (group,) = (group for group in GROUPS if kind in group)
    return Path(work, f"without-{group[0]}.npz")
