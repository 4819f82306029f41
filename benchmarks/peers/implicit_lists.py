"""`implicit_lists.py RATINGS.npz MODEL [LISTS.npy]`: fit, and make every user's top 10."""

import json
import os
import sys
import time

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as implicit asks: it runs its own threads

import numpy as np
from implicit.als import AlternatingLeastSquares
from implicit.nearest_neighbours import TFIDFRecommender
from scipy.sparse import csr_matrix

threads, data = int(os.environ["THREADS"]), np.load(sys.argv[1])
# ALS ranks best with the ratings as its confidences, and kNN with plain ones.
weights = data["ratings"] if sys.argv[2] == "als" else np.ones_like(data["ratings"])
seen = csr_matrix((weights, (data["users"], data["items"])))
models = {
    "als": lambda: AlternatingLeastSquares(
        128, regularization=60, num_threads=threads, random_state=0
    ),
    "knn": lambda: TFIDFRecommender(K=50, num_threads=threads),
}
started = time.perf_counter()
model = models[sys.argv[2]]()
model.fit(seen, show_progress=False)
fitted = time.perf_counter()
lists, _ = model.recommend(np.arange(seen.shape[0]), seen, N=10)
finished = time.perf_counter()
if len(sys.argv) > 3:
    np.save(sys.argv[3], lists)
print(json.dumps({"fit_seconds": fitted - started, "list_seconds": finished - fitted}))
