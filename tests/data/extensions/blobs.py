"""An example of a new source of data, whose eta is not given."""

from .base import DataSource


class Blobs(DataSource):
    """Two normal classes, whose means are 0.5 - shift and 0.5 + shift in every coordinate."""

    shift: float = 0.2

    def sample(self, m, rng):
        y = rng.choice([-1.0, 1.0], m)
        return rng.normal(0.5 + self.shift * y[:, None], 0.2, (m, self.d)), y
