"""The units in which a time column can count."""

_NAMES = {
    1e-9: "ns nanoseconds",
    1e-6: "us μs microseconds",
    1e-3: "ms msec millis milliseconds",
    1.0: "s sec secs second seconds",
    60.0: "min mins minute minutes",
    3600.0: "h hr hrs hour hours",
    86400.0: "d day days",
}
SECONDS_IN = {name: seconds for seconds, names in _NAMES.items() for name in names.split()}
