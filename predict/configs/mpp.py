"""mpp's config files, in our settings."""

import configparser
from collections.abc import Mapping
from typing import Any

from ptree.errors import InputError, unknown_name

# mpp's threshold keys, in the order that `Ch` numbers them from 1.
_SIMILARITIES = {
    "TSa": "unpruned-pearson",
    "TSb": "pearson",
    "Tdvp": "deviation-gap",
    "Tdvs": "sample-deviation-gap",
    "Tvdp": "difference-spread",
    "Tvds": "sample-difference-spread",
    "TD": "distance",
    "TP": "perpendicular",
    "TV": "variation",
    "TSD": "deviation-ratio",
}
_WHOLE_NUMBERS = ("leftside", "width", "mstrt", "ustrt", "Ch", "Ct")
_KEYS = ("method", *_WHOLE_NUMBERS, "mstrt_mult", "ustrt_mult", "PPm", *_SIMILARITIES)
_METHODS = ("Prune", "FastPrune", "CommonCoSupportPrune")
_SIDES = {"movie_voting": "item", "user_voting": "user"}

# Each section's prune, and what its members are.
_SECTIONS = {
    "movie_voting Prune_Users_in_SupM": ("prune_dimensions", "User"),
    "movie_voting Prune_Movies_in_SupU": ("prune_voters", "Movie"),
    "movie_voting Prune_Users_in_CoSupMN": ("prune_co_support", "User"),
    "user_voting Prune_Movies_in_SupU": ("prune_dimensions", "Movie"),
    "user_voting Prune_Users_in_SupM": ("prune_voters", "User"),
    "user_voting Prune_Movies_in_CoSupUV": ("prune_co_support", "Movie"),
}
_VOTING = {
    "similarity": "pearson",
    "shrinkage": 100.0,
    "power": 1.0,
    "vote": "co-shifted",
    "voters": 0,
    "damping": 0.1,
}


def parse_mpp(text: str, source: str) -> dict[str, Any]:
    """A recipe. The sections that are present choose the model."""
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    try:
        # Indentation means nothing here, but would continue a value for configparser.
        parser.read_file(map(str.strip, text.splitlines()), source)
    except configparser.Error as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{cause} (a config in TOML must be named .toml)") from None
    sides: dict[str, dict[str, Any]] = {}
    for header in parser.sections():
        try:
            section = _spelt(" ".join(header.split()), "section", [*_SECTIONS, *_SIDES])
            side = sides.setdefault(_SIDES[section.split()[0]], dict(_VOTING))
            if section in _SECTIONS:
                key, members = _SECTIONS[section]
                side[key] = _prune(parser[header], members)
            elif len(parser[header]):
                raise InputError("its keys belong in one of its prunes' sections")
        except InputError as error:
            raise InputError(f"{source}, [{header}]: {error}") from None
    if not sides:
        raise InputError(f"{source} has no section, such as [{next(iter(_SECTIONS))}]")
    if len(sides) == 2:
        return {"model": "vote", **sides}
    ((name, settings),) = sides.items()
    return {"model": f"{name}-vote", **settings}


def _spelt(name: str, kind: str, valid: list[str] | tuple[str, ...]) -> str:
    for choice in valid:
        if choice.lower() == name.lower():
            return choice
    raise unknown_name(kind, name, valid)


def _prune(section: Mapping[str, str], members: str) -> dict[str, Any]:
    texts = {_spelt(key, "key", _KEYS): text for key, text in section.items()}
    methods = [members + method for method in _METHODS]
    method = _spelt(texts.pop("method", methods[0]), "method for this section", methods)
    values = {key: _number(key, text) for key, text in texts.items()}
    usable = list(_SIMILARITIES)[: 2 if method.endswith("FastPrune") else None]
    if not 1 <= (choice := values.get("Ch", 1)) <= len(usable):
        raise InputError(f"Ch = {choice}: under {method} it must be from 1 to {len(usable)}")
    own, compared = ("ustrt", "mstrt") if members == "User" else ("mstrt", "ustrt")
    by_co_support = method.endswith("CommonCoSupportPrune")
    return {
        "window_start": values.get("leftside", 0),
        "window_width": values.get("width", 0),
        "skip": values.get(own, 0),
        "skip_share": values.get(f"{own}_mult", 0.0),
        "skip_compared": values.get(compared, 0),
        "skip_compared_share": values.get(f"{compared}_mult", 0.0),
        "thresholds": {_SIMILARITIES[key]: values[key] for key in usable if key in values},
        "perpendicular_rate": values.get("PPm", 0.1),
        "order_by": "co-support" if by_co_support else _SIMILARITIES[usable[choice - 1]],
        "count": values.get("Ct", 0),
    }


def _number(key: str, text: str) -> Any:
    try:
        value = int(text) if key in _WHOLE_NUMBERS else float(text)
    except ValueError:
        kind = "a whole number" if key in _WHOLE_NUMBERS else "a number"
        raise InputError(f"{key} = {text!r}: it must be {kind}") from None
    if value < 0 and key != "leftside" and key not in _SIMILARITIES:
        raise InputError(f"{key} = {text}: it must not be negative")
    if key.endswith("_mult") and value > 1:
        raise InputError(f"{key} = {text}: it must be from 0 to 1")
    return value
