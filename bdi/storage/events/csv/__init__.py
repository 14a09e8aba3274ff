"""Plant logs as input: a table of timed readings becomes a stream of steps.

`table` and `aligned` turn bytes into rows, `header` and `layout` find what each column is for,
`signals` names the beliefs, `times`, `dates` and `values` read cells, and `log` joins them.
"""

from bdi.storage.events.csv.log import read_log
from bdi.storage.events.csv.options import LogOptions

__all__ = ["LogOptions", "read_log"]
