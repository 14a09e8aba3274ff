"""What the release offered still works: its names with their arguments, and its journals.

`fixtures/runs.tar.xz` has the journal and the `--json` trace that the release gave for each
example and manual page with an events file.
"""

import json
import tarfile
import typing
from importlib import import_module
from pathlib import Path

import pytest

import bdi
from tests.released.surface import parameters

FIXTURES = Path(__file__).parent / "fixtures"
HOST_OPTIONS = {
    *("actions", "model", "memory", "on_output", "on_record", "durability", "clock"),
    *("wait_for_answers", "credit", "keep_steps", "dispatch"),
}
# Only `start`, `resume` and a fleet make these, from parts that no public module offers.
NOT_CONSTRUCTED = {"bdi:Agent", "bdi.temporal:RemoteRun"}
with tarfile.open(FIXTURES / "runs.tar.xz") as archive:
    FILES = {member.name: archive.extractfile(member).read() for member in archive}
RUNS = [name.removesuffix(".db") for name in FILES if name.endswith(".db")]


def find(name):
    module, _, path = name.partition(":")
    found = import_module(module)
    for part in path.split("."):
        # An attribute of instances is declared, and has no parameters.
        found = None if part in getattr(found, "__annotations__", ()) else getattr(found, part)
    return found


def lost(before, now):
    """The parameters that a call written for `before` can no longer pass, or now must."""

    def placed(taken):
        return [each.rstrip("=") for each in taken if each[0] not in ":*"]

    by_name = {each.lstrip(":") for each in now}
    takes_any = any(each.startswith("**") for each in now)
    was = {each.strip(":=") for each in before}
    wrong = [] if placed(now)[: len(placed(before))] == placed(before) else ["the order"]
    for each in before:
        name = each.lstrip(":")
        if name[0] != "*" and not ({name, name + "="} & by_name or takes_any):
            wrong.append(name)
    return wrong + [e for e in now if e[0] != "*" and e[-1] != "=" and e.lstrip(":") not in was]


def test_each_released_name_is_there_with_its_arguments():
    wrong = {}
    for name, before in json.loads((FIXTURES / "surface.json").read_text()).items():
        try:
            now = parameters(find(name))
            wrong[name] = [] if name in NOT_CONSTRUCTED else lost(before, now)
        except AttributeError:
            wrong[name] = ["it is gone"]
    assert {name: faults for name, faults in wrong.items() if faults} == {}


@pytest.mark.parametrize("opener", [bdi.Program.start, bdi.resume])
def test_each_released_option_of_a_host_is_taken(opener):
    taken = {each.strip(":=") for each in parameters(opener)}
    if "**options" in taken:
        (options,) = typing.get_args(typing.get_type_hints(opener)["options"])
        taken |= options.__annotations__.keys()
    assert taken >= HOST_OPTIONS


def test_a_record_still_reads_as_an_array():
    record = bdi.Record(("output", 2_000_000, 3, "", "burner", 80.0, "plan:Fire"))
    assert (record.at, record.text, record.source) == (2.0, "output burner 80.0", "plan:Fire")
    assert (record[0], record.raw[4:6]) == ("output", ("burner", 80.0))
    assert isinstance(record, bdi.Record) and bdi.Record(record) is record


@pytest.mark.parametrize("name", RUNS)
def test_a_released_journal_replays_to_its_trace_and_resumes(name, tmp_path):
    path, records = tmp_path / "run.db", []
    path.write_bytes(FILES[f"{name}.db"])
    assert bdi.replay(path, on_record=records.append).ok
    trace = [json.loads(line) for line in FILES[f"{name}.jsonl"].splitlines()]
    assert json.loads(json.dumps([record.as_dict() for record in records])) == trace
    with bdi.resume(path, wait_for_answers=True) as agent:
        agent.close()
    assert agent.ended and bdi.replay(path).ok
