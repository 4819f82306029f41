"""lenskit_user_knn.py ARRAYS PROBE USERS: user kNN on a sample of the probe's users."""

import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

THREADS = int(os.environ["THREADS"])
os.environ |= {"LK_NUM_THREADS": str(THREADS)}

import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402
from lenskit.data import ItemList, RecQuery, from_interactions_df  # noqa: E402
from lenskit.knn import UserKNNScorer  # noqa: E402

arrays, probe = np.load(sys.argv[1]), pd.DataFrame(dict(np.load(sys.argv[2])))
frame = {"user_id": arrays["users"], "item_id": arrays["items"], "rating": arrays["ratings"]}
data, model = from_interactions_df(pd.DataFrame(frame)), UserKNNScorer(max_nbrs=60)
started = time.perf_counter()
model.train(data)
training = time.perf_counter() - started

asked = probe.groupby("users")["items"].agg(list)
sample = asked.sample(int(sys.argv[3]), random_state=0)
queries = [(RecQuery(user_id=user), ItemList(item_ids=items)) for user, items in sample.items()]
model(*queries[0])


def timed(workers: int) -> float:
    started = time.perf_counter()
    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(lambda query: model(*query), queries))
    return time.perf_counter() - started


# Its batch runner gives each core a process, so it is credited with perfect scaling.
a_user = min(timed(1) / THREADS, timed(THREADS)) / len(queries)
print(json.dumps({"seconds": training + a_user * len(asked), "seconds_a_user": a_user}))
