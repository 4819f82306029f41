"""surprise_knn.py TRAIN TEST OUTPUT item|user baseline|means: files to predictions."""

import json
import sys
from pathlib import Path

import numpy as np
from surprise import Dataset, KNNBaseline, KNNWithMeans, Reader

train, test, output, side, kind = sys.argv[1:]
reader = Reader(
    line_format="user item rating timestamp", sep="::" if train.endswith(".dat") else "\t"
)
options = {
    "user_based": side == "user",
    "name": "pearson" if kind == "means" else "pearson_baseline",
}
model = (KNNWithMeans if kind == "means" else KNNBaseline)(sim_options=options, verbose=False)
model.fit(Dataset.load_from_file(train, reader).build_full_trainset())
pairs = [reader.parse_line(line)[:3] for line in Path(test).read_text().splitlines()]
results = model.test(pairs)
np.savetxt(output, [result.est for result in results])
print(json.dumps({"rmse": float(np.sqrt(np.mean([(r.est - r.r_ui) ** 2 for r in results])))}))
