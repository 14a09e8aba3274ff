from pathlib import Path

import pytest

import bdi
from tests.journal.support import load, texts

FIXTURE = Path(__file__).parent / "fixtures" / "credit-1.json"
COURIER = """
agent Courier {
  belief parcel
  belief praised
  commit single_minded
  desire Delivered while parcel
  intend Slow for Delivered when true
  intend Quick for Delivered when true
  reward Quick positive when praised
  plan Slow := STOP
  plan Quick := STOP
}
"""


def chosen(agent):
    return texts(agent.step(sense=["parcel"]).records, "start")[0].split()[1]


def test_credit_is_saved_at_the_end_and_carried_into_the_next_run(tmp_path):
    file = tmp_path / "credit.json"
    with load(COURIER).start(credit=file) as agent:
        assert chosen(agent) == "Slow"
        agent.step(sense=["praised"])
    with load(COURIER).start(tmp_path / "run.db", credit=file) as later:
        assert later.credit == agent.credit and chosen(later) == "Quick"
    file.unlink()
    assert bdi.replay(later.journal).ok


def test_reset_forgets_all_but_credit():
    agent = load(COURIER).start()
    agent.step(sense=["parcel", "praised"])
    agent.reset()
    assert not agent.holds("parcel") and chosen(agent) == "Quick"
    assert chosen(load(COURIER).start(credit=agent.credit)) == "Quick"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_credit_file_of_format_1_is_read_and_written(tmp_path, encoding):
    file = tmp_path / "credit.json"
    file.write_text(FIXTURE.read_text(), encoding, newline="\r\n")
    with load(COURIER).start(credit=file) as agent:
        assert agent.credit == {"Quick": (0.75, 4)}
    assert file.read_text() == FIXTURE.read_text()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"version": 1', '"version": 2', "newer"),
        ("0.75", '"high"', "average"),
        ("}\n}", "", "trunc"),
    ],
)
def test_a_bad_credit_file_is_named_and_kept(tmp_path, old, new, words):
    file = tmp_path / "credit.json"
    file.write_text(text := FIXTURE.read_text().replace(old, new))
    with pytest.raises(bdi.InputError, match=f"credit.json: .*{words}"):
        load(COURIER).start(credit=file)
    assert file.read_text() == text
