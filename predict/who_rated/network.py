"""A small back-propagation network on normalised features."""

import warnings

import numpy as np
import polars as pl
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from ptree.arrays import Bools, Floats, Ints

_FOLDS = 3
_LEAST_TRUST = 0.1
_HIDDEN = 32
_STEPS = 1000
_MOST_EPOCHS = 50
_BATCH = 512
_DECAY = 3.0


class Network:
    """The mean of a few nets, each blind to a fold of the users.

    A handful of very active users supply many of the pairs, and a net can learn them by heart.
    So the chances are drawn towards their mean as far as the unseen folds call for.
    """

    def __init__(self, features: pl.DataFrame, rated: Bools, users: Ints, seed: int) -> None:
        summaries = (features.mean(), features.std(), features.min(), features.max())
        self._means, deviations, *self._range = (s.fill_null(0.0).to_numpy() for s in summaries)
        self._deviations = np.maximum(deviations, 1e-6)
        inputs, self._share = self._inputs(features), float(rated.mean())
        folds, unseen, self._nets = _folds(users), np.zeros(len(rated)), []
        with threadpool_limits(1):  # BLAS rounds differently on each number of threads
            for fold in np.unique(folds):
                is_out = folds == fold
                is_in = ~is_out if len(np.unique(rated[~is_out])) == 2 else np.ones_like(is_out)
                self._nets.append(net := _trained(inputs[is_in], rated[is_in], seed))
                unseen[is_out] = net.predict_proba(inputs[is_out])[:, 1] - self._share
        slope = np.sum(unseen * (rated - self._share)) / np.sum(unseen**2)
        self._trust = float(np.clip(slope, _LEAST_TRUST, 1))

    def chances(self, features: pl.DataFrame) -> Floats:
        inputs = self._inputs(features)
        with threadpool_limits(1):
            mean = np.mean([net.predict_proba(inputs)[:, 1] for net in self._nets], 0, float)
        return np.asarray(self._share + self._trust * (mean - self._share))

    def _inputs(self, features: pl.DataFrame) -> Floats:
        """Z-scores, held to the range that was learned, and flags for a missing history."""
        held = np.clip(features.to_numpy(), self._range[0], self._range[1])
        scores = np.nan_to_num((held - self._means) / self._deviations)
        are_new = features.select(pl.col("user_count", "item_count").is_null()).to_numpy()
        return np.hstack([scores, are_new]).astype(np.float32)


def _folds(users: Ints) -> Ints:
    """Users are dealt out from the most drawn down, so that every fold has active ones."""
    _, places, counts = np.unique(users, return_inverse=True, return_counts=True)
    return np.argsort(np.argsort(-counts, kind="stable"))[places] % _FOLDS


def _trained(inputs: Floats, rated: Bools, seed: int) -> MLPClassifier:
    batch = min(_BATCH, len(rated))
    net = MLPClassifier(
        (_HIDDEN,),
        alpha=_DECAY,
        batch_size=batch,
        max_iter=min(-(-_STEPS * batch // len(rated)), _MOST_EPOCHS),
        learning_rate_init=0.003,
        random_state=seed % 2**32,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # it stops early by design
        return net.fit(inputs, rated)
