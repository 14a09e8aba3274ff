"""Reading a journal file's records by their numbers, while it grows."""

from __future__ import annotations

import threading
from bisect import bisect_right
from operator import itemgetter

from bdi.protocol.plain import plain_record
from bdi.protocol.record import Record
from bdi.storage.journal.errors import JournalError, PathArg
from bdi.storage.journal.reader import Journal

_MARK_EVERY = 200  # records and steps


class NumberedRecords:
    """The file stores no numbers, so they count from the first record that it has when first read.

    A mark is a count of records, and the last step of the commit that brought it to that.
    """

    def __init__(self, path: PathArg) -> None:
        self._path, self._lock = path, threading.Lock()
        self._marks = [(0, 0)]
        self._end = 0, 0

    def read(self, after: int, limit: int) -> tuple[list[Record], int]:
        """Those that follow that number, and how many there are in all. This blocks."""
        with self._lock, Journal(self._path) as journal:
            before = self._end  # where one who follows the run has got to
            self._count(journal)
            total, marks = self._end[0], self._marks
            if after >= total:
                return [], total
            if after < marks[0][0]:
                gone = f"the records up to {marks[0][0]} are compacted; ask for those after that"
                raise JournalError(self._path, "compacted", gone)
            count, step = marks[bisect_right(marks, after, key=itemgetter(0)) - 1]
            if before[0] <= after and before[1] > step:
                count, step = before
            found: list[Record] = []
            for _, records in journal.steps(step):
                found += records[max(after - count, 0) : after + limit - count]
                if (count := count + len(records)) >= after + limit:
                    break
        return list(map(plain_record, found)), total

    def _count(self, journal: Journal) -> None:
        base = journal.head.base
        count, step = self._end = self._end[0], max(self._end[1], base)
        if self._marks[0][1] < base:
            self._marks = [mark for mark in self._marks if mark[1] >= base] or [self._end]
        for last, commit in journal.commits(step):
            count += sum(len(journal.decode(stored, last)) for _, stored in commit)
            self._end = count, last
            if count + last - sum(self._marks[-1]) >= _MARK_EVERY:
                self._marks.append(self._end)
