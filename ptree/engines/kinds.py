"""The names of the engines."""

from enum import StrEnum


class EngineName(StrEnum):
    AUTO = "auto"
    HPVD = "hpvd"
    CLASSIC = "classic"
    VPHD = "vphd"
