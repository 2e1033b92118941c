import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of evaluation data, which is not part of the project."""
    folder = Path(os.environ.get("DIVMBEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no evaluation data: set DIVMBEST_DATA")
    return folder
