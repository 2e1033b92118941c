"""`divmbest gui`."""

import os
import sys
from argparse import Namespace
from importlib.util import find_spec


def run(arguments: Namespace) -> int:
    if arguments.image and not arguments.image.exists():
        raise FileNotFoundError(f"{arguments.image} does not exist.")
    if not any(map(find_spec, ("PyQt6", "PySide6", "PyQt5"))):
        raise ImportError('The window needs the app extra: pip install ".[app]" in the checkout.')
    # Without a screen Qt ends the process at once.
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, screens)):
        raise OSError("There is no screen to open napari on. `divmbest segment` needs none.")
    from ..gui.app import launch

    launch(arguments.image, sample=arguments.sample, axes=arguments.axes)
    return 0
