"""What a user can say about a log when the file itself leaves it open."""

from msgspec import Struct


class LogOptions(Struct, frozen=True, kw_only=True):
    """Each field is the flag of the same name. None means: work it out from the file."""

    map: tuple[str, ...] = ()
    time_column: str | None = None
    date_format: str | None = None
    time_unit: str | None = None
    am_pm: str | None = None
    timezone: str | None = None
    decimal: str | None = None
    separator: str | None = None
    encoding: str | None = None
    layout: str | None = None
    row_names: bool = False
    sort: bool = False
    source: str = "sensor"
