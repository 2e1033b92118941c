"""Work for another process, which cannot import a test's own module."""

import os
import time

from napari_divmbest.errors import settled_by


def act(how, cancel):
    if how == "die":
        os._exit(1)
    if how == "fail":
        raise settled_by(ValueError("no"), "axes")
    time.sleep(600 * (how == "hang"))
    return os.getpid()
