"""Counts work as lines of Python run, which no other load on the machine can change."""

import sys

TIMES = 4  # the larger job, against the smaller
ALLOWED = 1.5 * TIMES  # room for a logarithm; a square would be 16


def lines_run(job):
    count = 0

    def trace(frame, event, argument):
        nonlocal count
        count += 1
        return trace

    outer = sys.gettrace()
    sys.settrace(trace)
    try:
        job()
    finally:
        sys.settrace(outer)
    return count


def assert_in_proportion(prepare, size):
    """`prepare(n)` gives the job of size n. What a job of size 2 costs is taken as start-up."""
    prepare(2)()  # imports and caches
    start, small, large = (lines_run(prepare(n)) for n in (2, size, TIMES * size))
    assert 0 < large - start <= ALLOWED * (small - start)
