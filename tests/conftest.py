import os
import shutil
from pathlib import Path
from uuid import uuid4

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """With Xvfb each process has a screen of its own. Without, one runs all the viewers."""
    for item in [] if shutil.which("Xvfb") else items:
        if "viewer" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.xdist_group("screen"))


@pytest.fixture(scope="session")
def data():
    """The folder of evaluation data, which is not part of the project."""
    folder = Path(os.environ.get("DIVMBEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no evaluation data: set DIVMBEST_DATA")
    return folder


@pytest.fixture(autouse=True)
def recovery_folder(tmp_path_factory, monkeypatch):
    """Where unsaved work goes, in place of the folder of whoever runs the tests."""
    folder = tmp_path_factory.getbasetemp() / f"recovery-{uuid4().hex}"
    monkeypatch.setenv("DIVMBEST_RECOVERY", str(folder))
    return folder
