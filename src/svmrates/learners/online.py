"""The interface of a learner that reads its sample once, in order."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from ..distributions import Embedding
from ..samples import PointSample, Sample
from ..svm.losses import Loss
from ..svm.models import FittedModel
from .base import Fit, Learner


class OnlineLearner(Learner):
    """Its fit to the first m points is a by-product of a pass over more of them."""

    stores_sample = False  # It reads a sample once, and a file would cost half as much again.

    @abstractmethod
    def fit_prefixes(
        self,
        sample: Sample,
        sizes: Sequence[int],
        loss: Loss,
        embedding: Embedding | None,
        rng: np.random.Generator,
    ) -> Iterator[FittedModel]:
        """Yield the fit to the first m points for each of `sizes`, which rise to `sample.m`."""

    def fit(
        self, sample: Sample, loss: Loss, embedding: Embedding | None, rng: np.random.Generator
    ) -> Fit:
        assert isinstance(sample, PointSample)
        (model,) = self.fit_prefixes(sample, [sample.m], loss, embedding, rng)
        return Fit(model, self)
