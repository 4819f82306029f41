"""`surprise_epoch.py RATINGS.npz FACTORS`: the seconds of one epoch of Surprise's SVD."""

import json
import sys
import time
from collections import defaultdict

import numpy as np
from surprise import SVD, Trainset

data, factors = np.load(sys.argv[1]), int(sys.argv[2])
by_user, by_item = defaultdict(list), defaultdict(list)
columns = (data[name].tolist() for name in ("users", "items", "ratings"))
for user, item, rating in zip(*columns, strict=True):
    by_user[user].append((item, rating))
users, items = int(data["users"].max()) + 1, int(data["items"].max()) + 1
ratings = Trainset(by_user, by_item, users, items, len(data["ratings"]), (1, 5), {}, {})


def seconds(epochs: int) -> float:
    started = time.perf_counter()
    SVD(n_factors=factors, n_epochs=epochs, random_state=0).fit(ratings)
    return time.perf_counter() - started


seconds(0)  # the mean is found once, and kept
print(json.dumps({"seconds": min(seconds(1), seconds(1)) - seconds(0)}))
