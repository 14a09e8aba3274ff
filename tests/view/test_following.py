"""A recording that comes in parts says what a whole one does, and its recorder keeps no past."""

import gc
from itertools import accumulate
from types import FunctionType, ModuleType

import bdi
from bdi.storage.journal.reader import Journal
from bdi.tools.view.following import Follower, around, step_at
from bdi.tools.view.recording import record
from bdi.tools.why.explainer import Explainer
from tests.view.programs import TANKS, farm


def joined(tracks):
    """Each span as its first frame, its end and its values, but for the number of its proof."""
    spans = []
    for track in tracks:
        for number, end in track.get("ended", ()):
            spans[number][1] = end
        values = [track[name] for name in track if name not in ("first", "ended", "proof")]
        for first, length, *rest in zip(accumulate(track["first"]), *values, strict=True):
            spans.append([first, first + length if length else None, *rest])
    return spans


def contents(parts):
    agents = [agent for part in parts for agent in part["agents"]]
    tracks = {}
    for agent in agents:
        for each in (*agent["relations"], *agent["outputs"]):
            tracks.setdefault(each["name"], []).append(each["spans"])
        for name in ("goals", "plans", "places", "stale"):
            tracks.setdefault(name, []).extend([agent[name]] if name in agent else [])
    lines = [text for part in parts for text in part["trace"]["text"]]
    return {name: joined(each) for name, each in tracks.items()}, lines


def test_parts_add_up_to_the_whole_also_across_an_upgrade(tmp_path):
    path, parts = tmp_path / "run.db", []
    with bdi.loads(TANKS).start(journal=path) as agent:
        with Journal(path) as journal:
            follower = Follower(journal, Explainer, 0)
        for step in range(40):
            agent.step(at=step * 4, sense=[("level", "north", step % 10), ("wind", step)])
            if step == 21:
                agent.upgrade(bdi.loads(TANKS.replace("w > 25", "w > 30")))
            if step % 3 == 0:
                with Journal(path) as journal:
                    parts.append(follower.advance(journal))
    with Journal(path) as journal:
        parts.append(follower.advance(journal))
        assert contents(parts) == contents([record(journal, Explainer)])
    assert sum(bool(part["sources"]) for part in parts) == 2


def objects_held(root):
    seen, pending = {}, [root]
    while pending:
        each = pending.pop()
        if id(each) not in seen and not isinstance(each, (type, ModuleType, FunctionType)):
            seen[id(each)] = each
            pending += gc.get_referents(each)
    return len(seen)


def test_a_follower_does_not_grow(tmp_path):
    program = bdi.loads("""agent A {
      belief limit(n: Int)  belief level(latest n: Int)  fact limit(0)
      law over = level(n) and limit(m) and n > m => excess(n)
    }""")
    with program.start(journal=tmp_path / "run.db") as agent:
        for step in range(160):
            agent.step(at=step, sense=[("level", step + 1)])
    with Journal(tmp_path / "run.db") as journal:
        follower, sizes = Follower(journal, Explainer, 0), []
        for _ in range(3):
            follower.advance(journal, 50)
            sizes.append(objects_held(follower))
    assert follower.step == 150 and sizes[2] - sizes[0] < 30


def test_a_recording_of_the_past_has_the_moment_that_was_asked_for(tmp_path):
    with Journal(farm(tmp_path / "run.db", 300)) as journal:
        for moment, column in (((150_000_000, None), "micros"), ((None, 200), "cycle")):
            frames = around(journal, Explainer, step_at(journal, *moment))["frames"]
            assert max(filter(None, moment)) in accumulate(frames[column])
