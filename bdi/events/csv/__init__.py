"""Plant logs as input: a table of timed readings becomes a stream of steps.

`table` turns bytes into rows, `layout` finds the header and what each column is for, `targets`
names the beliefs, `times`, `numbers` and `cells` read single cells, and `log` puts them together.
"""

from bdi.events.csv.log import read_log
from bdi.events.csv.options import LogOptions

__all__ = ["LogOptions", "read_log"]
