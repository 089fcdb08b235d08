"""The files of samples and models, in which an item that was not stored is read as None."""

import itertools

import numpy as np
import pytest

from svmrates.execution.scratch import MAX_BATCH_SIZE, read_items, write_items


class Unloadable:
    def __reduce__(self):
        return int, ("not a number",)


def round_trip(items, path, count, max_bytes=np.inf):
    write_items(iter(items), path, max_bytes)
    return [*itertools.islice(read_items(path), count)]


def test_items_keep_their_order_and_share_objects_within_a_batch(tmp_path):
    shared, count = [0.5], 2 * MAX_BATCH_SIZE + 1
    expected = [(index, shared) for index in range(count)]
    items = round_trip(expected, tmp_path / "items", count + 2)
    assert items == [*expected, None, None]
    assert items[0][1] is items[1][1] and items[0][1] is not items[MAX_BATCH_SIZE][1]


def test_no_item_is_computed_beyond_the_size_limit(tmp_path):
    indices = itertools.count()
    items = round_trip((bytes([i]) * 1000 for i in indices), tmp_path / "items", 4, 2500)
    assert items == [bytes([i]) * 1000 for i in range(3)] + [None]
    assert next(indices) == 3


@pytest.mark.parametrize("invalid", [[bytes(10**6), lambda: 0], Unloadable()])
def test_an_item_that_pickle_rejects_ends_the_file(invalid, tmp_path):
    assert round_trip([1, invalid, 3], tmp_path / "items", 3) == [1, None, None]
    assert (tmp_path / "items").stat().st_size < 1000
