"""Kinds of image that are held out together, since they are related."""

GROUPS = (
    ("photos", "ecssd", "thin", "superalloy"),
    ("acdc", "acdc3d", "hippocampus3d", "roads"),
    ("nuclei", "hela_nuclei", "embryo3d", "fetal"),
    ("scenes", "streets", "retina", "particles"),
    ("membranes", "mito3d", "myelin", "skin"),
    ("bacteria", "dic", "blood", "glands"),
)
