"""From an image and scribbles to ranked candidates."""

import lazy_loader

# The stub's names load on first use, so that `divmbest --help` does not import NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
