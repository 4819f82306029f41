"""A store in a few figures. None of them reads the ratings."""

from typing import Any

import numpy as np

from ptree.store.rows import Axis
from ptree.store.store import Store


def facts_of(store: Store) -> dict[str, Any]:
    sizes = {axis: store.sizes(axis)[store.sizes(axis) > 0] for axis in Axis}
    users, items = map(len, sizes.values())
    facts: dict[str, Any] = {"ratings": len(store), "users": users, "items": items}
    if not len(store):
        return facts
    facts["density"] = len(store) / (users * items)
    if not store.clicks:
        low, high = store.rating_range
        facts |= {"lowest": low, "highest": high, "step": store.scale.step}
        facts |= {"slices": store.scale.width, "mean": store.mean, "deviation": store.deviation}
    for axis, counts in sizes.items():
        least, middle, most = np.quantile(counts, [0, 0.5, 1], method="lower").tolist()
        facts[f"ratings_per_{axis.noun}"] = {"min": least, "median": middle, "max": most}
    if store.sheet.period:
        days = np.array(store.sheet.period, "datetime64[s]").astype("datetime64[D]")
        facts |= {"first_date": str(days[0]), "last_date": str(days[1])}
    if store.marks is not None:
        facts["marks"] = int(store.marks.sizes(Axis.USER).sum())
    if store.catalog is not None:
        facts["titles"] = store.titles["title"].count()
    return facts | {"clicks": store.clicks}
