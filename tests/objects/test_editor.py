import json

import numpy as np
import pytest
from objects.shapes import ball, discs, matched, nuclei

from napari_divmbest.objects.editing import ObjectEditor
from napari_divmbest.objects.edits import Edit
from napari_divmbest.objects.filters import Filter, filtered
from napari_divmbest.objects.measuring import grid_to_world, measure
from napari_divmbest.objects.numbering import agreement, containers
from napari_divmbest.objects.tables import tabulate, updated

IMAGE, _, TRUTH = nuclei()
READ = IMAGE[..., None].__getitem__


def faulty():
    """1 and 2 are merged, 5 is in two, 12 is missing, and 14 is a speck."""
    labels = np.where(TRUTH == 2, 1, TRUTH * (TRUTH != 12))
    labels[60:][labels[60:] == 5] = 13
    labels[2:6, 2:6] = 14
    return labels


def mend(editor):
    return [
        editor.split([(10, 42), (40, 41)]),
        editor.join([(55, 30), (65, 30)]),
        editor.add((96, 88)),
        editor.delete((3, 3)),
    ]


def test_edits_mend_their_objects_alone_and_undo_and_redo_exactly():
    editor = ObjectEditor(faulty(), read=READ)
    assert all(mend(editor))
    mended = editor.labels.copy()
    assert matched(mended, TRUTH, 0.8) == (12, 12)
    spared = ~np.isin(faulty(), (0, 1, 5, 13, 14))
    np.testing.assert_array_equal(mended[spared], faulty()[spared])
    while editor.undo():
        assert set(editor.boxes) == set(editor.classes) == set(np.unique(editor.labels)[1:])
    np.testing.assert_array_equal(editor.labels, faulty())
    while editor.redo():
        pass
    np.testing.assert_array_equal(editor.labels, mended)


def test_a_split_follows_a_dark_seam_beside_its_line():
    labels = ball((60, 80), (30, 40), 20, (1, 0.6)).astype(int)
    image = labels.astype(float)
    image[:, 44] = 0.3
    editor = ObjectEditor(labels, read=image[..., None].__getitem__)
    editor.split([(5, 40), (55, 40)])
    assert editor.labels[30, 42] == editor.labels[30, 20] != editor.labels[30, 46]


def test_a_line_on_one_slice_splits_the_whole_object():
    truth = discs((12, 40, 60), [(6, 20, 20), (6, 20, 38)], 11, (2, 1, 1))
    editor = ObjectEditor(truth > 0, (2, 1, 1))
    editor.split([(5, 8, 30), (5, 32, 30)])
    assert matched(editor.labels, truth, 0.9) == (2, 2)


def test_a_region_comes_from_another_candidate():
    editor = ObjectEditor(faulty())
    editor.take((25, 30), TRUTH * 3)
    assert matched(editor.labels * np.isin(TRUTH, (1, 2)), TRUTH, 0.99) == (2, 2)
    assert editor.take((25, 30), TRUTH) is None
    editor.take((3, 3), TRUTH)
    editor.add((95, 87), others=[TRUTH])
    assert matched(editor.labels, TRUTH, 0.99) == (13, 11)


def test_stored_edits_survive_the_next_solve_and_numbers_stay():
    editor = ObjectEditor(faulty(), read=READ, classes=np.full(15, 2))
    mend(editor)
    stored = json.loads(json.dumps([edit.to_data() for edit in editor.edits]))
    reopened = ObjectEditor(faulty(), edits=[Edit.from_data(data, TRUTH.shape) for data in stored])
    np.testing.assert_array_equal(reopened.labels, editor.labels)

    solved = np.roll(np.append(0, np.arange(14, 0, -1))[faulty()], 1, axis=0)
    again = editor.on(solved, np.full(15, 2))
    assert matched(again.labels, TRUTH) == (12, 12)
    assert again.classes == editor.classes
    both = (again.labels > 0) & (editor.labels > 0)
    assert (again.labels == editor.labels)[both].mean() > 0.99
    assert matched(editor.on(TRUTH).labels, TRUTH) == (12, 12)
    while again.undo():
        pass
    assert matched(again.labels, solved, 0.999) == (12, 12)


@pytest.mark.parametrize("change", [{"corner": [900, 0]}, {"runs": [10**12]}, {"classes": 3}])
def test_a_damaged_edit_is_refused(change):
    editor = ObjectEditor(faulty())
    editor.delete((3, 3))
    with pytest.raises(ValueError, match="damaged"):
        Edit.from_data(editor.edits[0].to_data() | change, TRUTH.shape)


def test_an_edit_that_meets_nothing_does_nothing():
    editor = ObjectEditor(TRUTH)
    for line in [(-9, -9), (-5, 400)], [(2, 2), (2, 9)]:
        assert not any(edit(line) for edit in (editor.split, editor.join, editor.delete))
    assert not editor.add((25, 30))
    assert not editor.split((25, 30))
    assert not editor.edits


def test_an_updated_table_equals_a_fresh_one():
    editor = ObjectEditor(faulty()[:104], read=READ)
    arguments = editor.labels, grid_to_world((-2, 2), (5, 7)), READ, ["grey"]
    table = tabulate(*arguments, classes=editor.classes)
    for change in mend(editor):
        table = updated(table, change, *arguments, classes=editor.classes)
    for name, column in tabulate(*arguments, classes=editor.classes).items():
        assert table[name] == pytest.approx(column), name


def test_agreement_containment_and_filters():
    assert agreement(TRUTH, [TRUTH, faulty()])[[1, 3, 12]] == pytest.approx(
        [0.75, 1, 0.5], abs=0.01
    )
    assert containers(TRUTH, faulty())[[2, 3, 12]].tolist() == [1, 3, 0]
    series = np.array([faulty(), TRUTH])
    kept = filtered(series, measure(series, np.eye(3)), [Filter("size", 20, 500)])
    assert set(np.unique(series[0])) - set(np.unique(kept[0])) == {1, 14}
    np.testing.assert_array_equal(kept[1], TRUTH)
