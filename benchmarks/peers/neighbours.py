"""neighbours.py ARRAYS LIBRARY [OUTPUT]: the top 100 of every item by whole-vector cosine."""

import json
import os
import sys
import time

THREADS = int(os.environ["THREADS"])
os.environ |= {"LK_NUM_THREADS": str(THREADS), "LK_NUM_BACKEND_THREADS": "1"}

import numpy as np  # noqa: E402
import scipy.sparse as sparse  # noqa: E402

arrays, library = np.load(sys.argv[1]), sys.argv[2]
by_user = sparse.csr_matrix((arrays["ratings"], (arrays["users"], arrays["items"])))

if library == "similaripy":
    import similaripy

    by_item = by_user.T.tocsr()
    started = time.perf_counter()
    found = similaripy.cosine(by_item, by_user, k=101, num_threads=THREADS, verbose=False)
elif library == "implicit":
    from implicit.nearest_neighbours import CosineRecommender

    model, doubles = CosineRecommender(K=101, num_threads=THREADS), by_user.astype(float)
    started = time.perf_counter()
    model.fit(doubles, show_progress=False)
else:
    import pandas as pd
    from lenskit.data import from_interactions_df
    from lenskit.knn import ItemKNNScorer

    frame = {"user_id": arrays["users"], "item_id": arrays["items"], "rating": arrays["ratings"]}
    data = from_interactions_df(pd.DataFrame(frame))
    started = time.perf_counter()
    ItemKNNScorer(save_nbrs=100, feedback="implicit").train(data)
seconds = time.perf_counter() - started

if len(sys.argv) > 3:
    sparse.save_npz(sys.argv[3], sparse.csr_matrix(found))
print(json.dumps({"seconds": seconds}))
