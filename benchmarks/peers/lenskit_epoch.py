"""`lenskit_epoch.py RATINGS.npz FACTORS`: the seconds of one epoch of LensKit's biased ALS."""

import json
import os
import sys
import time

os.environ["LK_NUM_THREADS"] = os.environ["THREADS"]
os.environ["LK_NUM_BACKEND_THREADS"] = "1"  # its own threads already fill the cores

import numpy as np
import pandas as pd
from lenskit.als import BiasedMFScorer
from lenskit.data import from_interactions_df
from lenskit.training import TrainingOptions

data = np.load(sys.argv[1])
columns = {"user_id": data["users"], "item_id": data["items"], "rating": data["ratings"]}
scorer = BiasedMFScorer(embedding_size=int(sys.argv[2]))
trainer = scorer.create_trainer(from_interactions_df(pd.DataFrame(columns)), TrainingOptions(rng=0))


def seconds() -> float:
    started = time.perf_counter()
    trainer.train_epoch()
    return time.perf_counter() - started


print(json.dumps({"seconds": min(seconds(), seconds())}))
