"""The files of samples and of models that one step of a shard passes to the next.

Every item follows from its seed key, so a file need not be complete. An item that is too large, or
that cannot be pickled, is read as None, and the next step computes it from that key.
"""

import itertools
import pickle
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

MAX_BATCH_SIZE, MAX_BATCH_BYTES = 32, 32e6
"""The items of one batch are held in memory together, and share their bases in the file."""
END_OF_BATCH = ...


def write_items(items: Iterator[Any], target: Path, max_bytes: float) -> None:
    """Pickle `items` into `target`. No item is computed once the file has reached `max_bytes`."""
    with target.open("wb") as file:
        pickler, batch_start, batch_size = pickle.Pickler(file), 0, 0
        for item in items:
            position = file.tell()
            try:
                pickler.dump(item)
            except OSError:
                raise
            except Exception:  # A user's object may raise anything as it is pickled.
                file.truncate(position)
                return
            if file.tell() >= max_bytes:
                return
            batch_size += 1
            if batch_size == MAX_BATCH_SIZE or file.tell() - batch_start >= MAX_BATCH_BYTES:
                pickler.dump(END_OF_BATCH)
                pickler, batch_start, batch_size = pickle.Pickler(file), file.tell(), 0


def read_items(path: Path | None) -> Iterator[Any]:
    """Yield the items stored at `path`, if there is one, and then None without end."""
    if path:
        # The items end with an EOFError, or with any error from a user's object.
        with path.open("rb") as file, suppress(Exception):
            while True:
                unpickler = pickle.Unpickler(file)
                while (item := unpickler.load()) is not END_OF_BATCH:
                    yield item
    yield from itertools.repeat(None)
