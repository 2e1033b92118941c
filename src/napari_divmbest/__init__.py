"""Diverse segmentations from scribbles, and the graph-cut solvers under them."""

import lazy_loader

# The stub's names load on first use, because napari imports this package at every start.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
