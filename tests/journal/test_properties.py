import random
import tempfile
from pathlib import Path
from unittest.mock import patch

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bdi
from bdi.core import Run, state
from bdi.protocol.encoding import decode, encode
from bdi.protocol.record import as_tuples
from bdi.storage.journal import packing, writer
from tests.journal.support import trace
from tests.journal.worlds import EXAMPLES, play, programs, scripts

RUNNABLE = [file for file in EXAMPLES if programs(file)]  # the others hold only theories
SEEDS = st.integers(0, 2**32)
LIMITS = bdi.Limits(cycles_per_instant=2_000)  # random readings can set a plan spinning


def choose(file, seed):
    rng = random.Random(seed)
    program = rng.choice(programs(file))
    return rng, program, rng.choice(scripts(file, program) or [[]])


def through_bytes(run):
    copy = Run(run.compiled, run.seed, run.limits)
    data = decode(encode(state.snapshot(run)))
    state.restore(copy, as_tuples(data))
    return copy


@pytest.mark.parametrize("file", RUNNABLE)
@settings(max_examples=8)
@given(seed=SEEDS)
def test_snapshot_and_restore_at_any_cut_changes_nothing_that_follows(file, seed):
    rng, program, script = choose(file, seed)
    whole, cut = (Run(program.compiled, seed, LIMITS) for _ in range(2))
    share = rng.choice([0.15, 1.0])
    for input in play(whole, script, rng, 30):
        if rng.random() < share:
            cut = through_bytes(cut)
        assert repr(cut.step(input)) == repr(whole.step(input))
        assert (cut.next_wake, cut.status) == (whole.next_wake, whole.status)


@pytest.mark.parametrize("file", RUNNABLE)
@settings(max_examples=3)
@given(seed=SEEDS, durability=st.sampled_from(["step", "batch"]))
def test_replay_equals_the_live_run(file, seed, durability):
    rng, program, script = choose(file, seed)
    live, replayed = [], []
    with tempfile.TemporaryDirectory() as folder, patch.object(writer, "SNAPSHOT_WORK", 50):
        path = Path(folder, "run.db")
        options = {"durability": durability, "wait_for_answers": True, "limits": LIMITS}
        with program.start(path, seed=seed, on_record=live.append, **options) as agent:
            for input in play(agent.run, script, rng, 25):
                agent.feed(input)
        assert bdi.replay(path, on_record=replayed.append).ok
        assert replayed == live == trace(path)
        assert live[-1].kind == "end"
        assert bdi.status(path).steps == agent.run.steps


LONG = st.sampled_from(["é" * 300, "x" * 511, "x" * 512, "ڀ" * 40_000, "\x00" * 600])
LOOKALIKE = st.sampled_from([b"\xda\x02\x10" + b"y" * 600, b"\xdb\x00\x00\x02\x10" + b"y" * 40])


@settings(max_examples=25)
@given(st.lists(LONG | LOOKALIKE | st.binary(max_size=20) | st.floats(), max_size=8))
def test_packing_gives_back_the_same_bytes(values):
    data, kept = msgspec.msgpack.encode(values), {}
    body, references = packing.pack(data, kept.__setitem__)
    assert packing.unpack(body, references, kept.__getitem__) == data


@pytest.mark.parametrize("extra", [0, 1])
def test_a_huge_step_is_compressed_in_slices_that_join_up(monkeypatch, extra):
    monkeypatch.setattr(packing, "_SLICE", 1000)
    data = random.Random(0).randbytes(2500).hex().encode() + b"!" * extra
    assert packing.expand(packing.compress(data)) == data
