"""What people call their columns."""

import re
from collections.abc import Mapping, Sequence

# For each role, its names from the surest down. Two columns of one rank are ambiguous.
Vocabulary = Mapping[str, Sequence[str]]

ROLES = ("user", "item", "rating", "date")

_ID = "(id|ids|no|nr|num|number|key|code|idx|index)?"
_USER = "customer|cust|reviewer|member|person|visitor|rater|viewer|reader|account|client|critic"
_ITEM = "movie|film|product|book|anime|song|track|game|joke|business|article|recipe|show|video|app"

RATING_COLUMNS: Vocabulary = {
    "user": [f"user{_ID}|uid", f"({_USER}){_ID}", f"(user|profile|{_USER})name|u"],
    "item": [
        f"item{_ID}|iid",
        f"({_ITEM}){_ID}|parentasin|isbn|mid",
        f"asin|sku|artist{_ID}",
        f"(item|{_ITEM})?title|(item|{_ITEM})name|i",
    ],
    "rating": [
        "ratings?",
        f"(user|item|star|my|your|true|{_ITEM})rating|ratingvalue|stars?|overall|(review)?score",
        "rate|grade|vote|value|actual|r|rui|(play|click|view)?count|plays|clicks|weight",
    ],
    "date": [
        "timestamp|datetime|unix(review)?time",
        "(rating|review)?date|daterated|rated(at|on)",
        "(review|event)?time|ts|day|when|created(at)?",
    ],
}

TITLE_COLUMNS: Vocabulary = {
    "item": [f"item{_ID}|iid", f"({_ITEM})id|parentasin|isbn", "id|asin|sku", _ITEM],
    "title": ["title", f"(item|primary|{_ITEM})(title|name)|name"],
    "year": ["year", "(release|start|publication)year|yearof(release|publication)", "releasedate"],
    "genres": ["genres?", "categor(y|ies)"],
}


def plain(name: str) -> str:
    """`User-ID`, `user_id`, `userId (text)` and `user_id:token` are one name."""
    return re.sub(r"\(.*\)|\[.*\]|:(token|float)$|[\W_]", "", name.lower())


def best_named(header: Sequence[str], ranks: Sequence[str]) -> list[int]:
    """The positions of the columns with the surest name for a role."""
    names = [plain(name) for name in header]
    for pattern in map(re.compile, ranks):
        if found := [place for place, name in enumerate(names) if pattern.fullmatch(name)]:
            return found
    return []


def roles_named(row: Sequence[str]) -> int:
    """How many roles a row names, which tells a header from data."""
    return max(
        sum(bool(best_named(row, ranks)) for ranks in vocabulary.values())
        for vocabulary in (RATING_COLUMNS, TITLE_COLUMNS)
    )
