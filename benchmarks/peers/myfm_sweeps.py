"""`myfm_sweeps.py RATINGS.npz RANK SWEEPS`: the seconds that myFM takes to sample.

The model is Bayesian timeSVD++ flipped, in the relation blocks that are myFM's fastest form of it.
"""

import json
import sys
import time

import numpy as np
from myfm import MyFMRegressor, RelationBlock
from scipy import sparse

data, rank, sweeps = np.load(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
users, items, count = data["users"], data["items"], len(data["ratings"])
days = np.unique(data["dates"] // 86_400, return_inverse=True)[1]
rated = sparse.csr_matrix((np.ones(count), (users, items)))


def block(members: np.ndarray, met: sparse.csr_matrix) -> RelationBlock:
    scales = sparse.diags(1 / np.sqrt(np.maximum(met.getnnz(axis=1), 1)))
    features = sparse.hstack([sparse.identity(met.shape[0]), scales @ met], format="csr")
    return RelationBlock(members, features)


by_day = sparse.csr_matrix((np.ones(count), (np.arange(count), days)))
blocks = [block(users, rated), block(items, rated.T.tocsr())]
groups = [by_day.shape[1], *rated.shape, *rated.shape[::-1]]
started = time.perf_counter()
MyFMRegressor(rank=rank, random_seed=0).fit(
    by_day, data["ratings"], X_rel=blocks, group_shapes=groups, n_iter=sweeps, n_kept_samples=1
)
print(json.dumps({"seconds": time.perf_counter() - started}))
