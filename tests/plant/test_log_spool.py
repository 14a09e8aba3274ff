"""A log that has been checked is played from a spool, or else read again."""

import tempfile

import pytest

from bdi.storage.events.reader import EventsFile
from tests.plant.logs import UNIT

HEADER = "time,temperature,level(north),made,note,running,alarm,parts\n"


@pytest.fixture
def log(tmp_path):
    rows = (f"{n},{n}.0,{n / 7},{2**62 + n},é{n},on,{n % 2},{n}\n" for n in range(700))
    (path := tmp_path / "log.csv").write_text(HEADER + "".join(rows), encoding="utf-8")
    return path


def test_what_was_checked_is_what_is_played(log):
    wanted, file = repr(list(EventsFile(log, UNIT))), EventsFile(log, UNIT)
    file.check()
    log.write_text(HEADER)
    assert repr(list(file)) == repr(list(file)) == wanted


def test_with_no_room_for_a_spool_the_log_is_read_again(log, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(log.parent / "missing"))
    file = EventsFile(log, UNIT)
    assert file.check() == 699_000_000
    assert list(file) == list(EventsFile(log, UNIT))
