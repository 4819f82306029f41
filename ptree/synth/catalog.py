"""Made-up titles, with years and genres that follow the items' factors."""

import numpy as np
import polars as pl

from ptree.arrays import Floats
from ptree.store.catalog import SCHEMA

# Two to a factor: one for each of its ends.
_GENRES = (
    "Action Romance Comedy Drama Horror Children Sci-Fi Western Thriller Musical "
    "Fantasy Documentary Crime Animation Mystery War"
)
_ADJECTIVES = (
    "Amber Bitter Broken Crimson Distant Eastern Endless Fallen Frozen Gentle Golden Hidden Hollow "
    "Idle Iron Last Little Lonely Midnight Narrow Northern Pale Quiet Restless Secret Silent "
    "Stolen Sudden Velvet Wandering Wild Winter"
)
_NOUNS = (
    "Anchor Bridge Canyon Carnival Compass Crossing Engine Ferry Garden Harbour Horizon Island "
    "Lantern Letter Meadow Mirror Orchard Passage Promise Quarry River Season Signal Station "
    "Stranger Summit Tide Tower Valley Voyage Window Witness"
)
_CLEAR_GENRE = 1.1  # standard deviations


def catalog_for(items: pl.Series, factors: Floats, random: np.random.Generator) -> pl.DataFrame:
    leanings = factors / (factors.std(axis=0) + 1e-9)
    ends = np.stack([leanings, -leanings], axis=2).reshape(len(items), -1)
    has_genre = (ends > _CLEAR_GENRE) | (ends == ends.max(axis=1, keepdims=True))
    ages = np.exp(2.3 - 0.5 * leanings[:, 0] + 0.7 * random.standard_normal(len(items)))
    genres = np.array(_GENRES.split())
    columns = {
        "item": items,
        "title": _titles(len(items), random),
        "year": np.maximum(2005 - ages.astype(int), 1915),
        "genres": [genres[flags].tolist() for flags in has_genre],
    }
    return pl.DataFrame(columns, schema=SCHEMA)


def _titles(count: int, random: np.random.Generator) -> list[str]:
    """All different: once the names run out, they get sequels."""
    names = [f"The {first} {second}" for first in _ADJECTIVES.split() for second in _NOUNS.split()]
    numbers = random.permutation(max(count, len(names)))[:count].tolist()
    parts = (divmod(number, len(names)) for number in numbers)
    return [names[name] + (f" {sequel + 1}" if sequel else "") for sequel, name in parts]
