"""A small back-propagation network on normalised features."""

import warnings

import numpy as np
import polars as pl
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from ptree.arrays import Bools, Floats

_HIDDEN = 32
_STEPS = 1500
_MOST_EPOCHS = 50
_BATCH = 512
_DECAY = 3.0


class Network:
    def __init__(self, features: pl.DataFrame, rated: Bools, seed: int) -> None:
        self._means = features.mean().fill_null(0.0).to_numpy()
        self._deviations = np.maximum(features.std().fill_null(0.0).to_numpy(), 1e-6)
        self._lows = features.min().fill_null(0.0).to_numpy()
        self._highs = features.max().fill_null(0.0).to_numpy()
        batch = min(_BATCH, len(rated))
        self._layers = MLPClassifier(
            (_HIDDEN,),
            alpha=_DECAY,
            batch_size=batch,
            max_iter=min(-(-_STEPS * batch // len(rated)), _MOST_EPOCHS),
            learning_rate_init=0.003,
            random_state=seed,
        )
        with threadpool_limits(1), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # it stops early by design
            self._layers.fit(self._inputs(features), rated)

    def chances(self, features: pl.DataFrame) -> Floats:
        with threadpool_limits(1):
            return np.asarray(self._layers.predict_proba(self._inputs(features))[:, 1], float)

    def _inputs(self, features: pl.DataFrame) -> Floats:
        """Z-scores, held to the range that was learned, and flags for a missing history."""
        held = np.clip(features.to_numpy(), self._lows, self._highs)
        scores = np.nan_to_num((held - self._means) / self._deviations)
        are_new = features.select(pl.col("user_count", "item_count").is_null()).to_numpy()
        return np.hstack([scores, are_new]).astype(np.float32)
