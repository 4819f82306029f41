"""What a blend says of its members."""

from typing import NamedTuple

import polars as pl


class Line(NamedTuple):
    member: str
    rmse: float | None = None
    weight: float | None = None
    cost: float | None = None  # the RMSE that leaving it out would add


def report_of(lines: list[Line]) -> pl.DataFrame:
    schema = {"member": pl.String} | dict.fromkeys(Line._fields[1:], pl.Float64)
    return pl.DataFrame(lines, schema, orient="row")
