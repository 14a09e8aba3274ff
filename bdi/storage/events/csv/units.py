"""What the name of a time column says: that it is one, and what it counts."""

import re

from bdi.storage.events.csv.text import folded, words_of

_UNITS = {
    1e-9: "ns nanos nanosecond nanoseconds",
    1e-6: "us μs usec micros microsecond microseconds",
    1e-3: "ms msec msecs millis millisecond milliseconds",
    1.0: "s sec secs second seconds sek sekunden secondes seg segundos 秒",
    60.0: "min mins minute minutes minuten minutos 分",
    3600.0: "h hr hrs hour hours stunde stunden heures horas",
    86400.0: "d day days tage jours días",
    604800.0: "wk week weeks wochen",
    0.0: "month months year years",  # of no fixed length
}
SECONDS_IN = {name: seconds for seconds, names in _UNITS.items() for name in names.split()}
DATE_WORDS = {"date", "datetime", "datum", "fecha", "data", "日期", "日付", "日時", "дата"}
_TIME_WORDS = DATE_WORDS | {
    *("time", "timestamp", "stamp", "t", "ts", "at", "elapsed", "clock", "when", "epoch", "unix"),
    *("zeit", "zeitstempel", "uhrzeit", "heure", "temps", "horodatage", "hora", "tiempo", "tijd"),
    *("时间", "時間", "時刻", "время"),
}
_FILLER = {"utc", "local", "gmt", "in", "and", "sim", "simulation", "event", "sample", "source"}
_FILLER |= {"string", "int", "integer", "float", "double", "rel", "relative", "offset"}


def _words(name: str) -> list[str]:
    return words_of(re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?i:of.day)", " ", name))


def time_rank(name: str) -> int:
    """2 for a name that says only `time`, 1 for one that mentions it, else 0."""
    words = set(_words(name))
    if words and words <= SECONDS_IN.keys():
        return int(len(name) > 1)
    timely = words & _TIME_WORDS or folded(name) in _TIME_WORDS
    if timely and words <= _TIME_WORDS | _FILLER | SECONDS_IN.keys():
        return 2
    return int(bool(words & {"time", "timestamp", "date", "datetime", "elapsed"}))


def unit_in(label: str, is_name: bool) -> float | None:
    """The seconds in the unit that a header or a row of units states, or 0 if that is unclear."""
    words = _words(re.split(r"(?i)(?<![a-z])(?:since|from)", label)[0])
    if brackets := re.search(r"[(\[{（].*", label):
        outside = unit_in(label[: brackets.start()], is_name)
        inside = unit_in(brackets[0][1:], False)
        return inside or outside or (None if inside is None else 0.0)
    if is_name:  # a word before `time` says which time, and one after it what it counts
        after = next((i for i, word in enumerate(words) if word in _TIME_WORDS), len(words))
        words = [
            w for i, w in enumerate(words) if w in SECONDS_IN or (i > after and not w.isdigit())
        ]
    words = [word for word in words if word not in _TIME_WORDS | _FILLER]
    units = [SECONDS_IN[word] for word in words if word in SECONDS_IN]
    scaled = any(re.search(r"\d", word) for word in words)
    return units[0] if len(units) == 1 and not scaled else 0.0 if words else None
