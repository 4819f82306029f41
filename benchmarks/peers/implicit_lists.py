"""`implicit_lists.py RATINGS.npz MODEL [LISTS.npy]`: fit, and make every user's top 10."""

import json
import os
import sys
import time

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as implicit asks: it runs its own threads

import numpy as np
from implicit.als import AlternatingLeastSquares
from implicit.nearest_neighbours import CosineRecommender
from scipy.sparse import csr_matrix

threads, data = int(os.environ["THREADS"]), np.load(sys.argv[1])
seen = csr_matrix((np.ones(len(data["users"]), np.float32), (data["users"], data["items"])))
models = {
    "als": lambda: AlternatingLeastSquares(
        128, regularization=30, alpha=2, num_threads=threads, random_state=0
    ),
    "knn": lambda: CosineRecommender(K=100, num_threads=threads),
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
