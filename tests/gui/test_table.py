import numpy as np
import pytest
from gui.scenes import BRIGHT, cells


@pytest.mark.parametrize("placement", [{"scale": (-1, -2)}, {"rotate": 30, "shear": [0.3]}])
def test_centroids_are_where_the_viewer_shows_them(user, placement):
    image, _, truth = cells()
    placement = placement | {"translate": (40, 30)}
    layer = user.viewer.add_image(image, **placement)
    user.viewer.add_labels(1 + (truth == 3).astype(np.uint8), name="scribbles", **placement)
    user.segment()
    user.accept("as separate instances")
    user.unfold("Results")
    table = user.widget.results.model.table
    row = {name[:2]: cell for name, cell in zip(table.header, table.rows[0], strict=True)}
    assert (row["y "], row["x "]) == pytest.approx(layer.data_to_world(BRIGHT[2]))
