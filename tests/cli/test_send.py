import anyio
import pytest

import bdi as api
from tests.cli.shell import bdi, write

PACKER = """
agent Packer {
  belief packed(n: Int)
  belief named(text: String)
  input parts: Int
  input label: String
  commit blind
  desire Packed
  intend Pack for Packed when true
  plan Pack := (n <- parts ; believe packed(n) [] t <- label ; believe named(t)) ; Pack
}
"""


def stopped(text=PACKER):
    agent = api.loads(text).start("run.db")
    agent.step(at=0)
    agent.detach()


def holds(*query):
    return api.journal.state_at("run.db").run.holds(*query)


@pytest.mark.parametrize(
    ("words", "fact"),
    [
        (["parts", "-2"], "packed(-2)"),
        (["parts 2"], "packed(2)"),
        (["parts(2)"], "packed(2)"),
        (["label", "007"], 'named("007")'),
        (["label", "two words"], 'named("two words")'),
        (["label", '"--quoted"'], 'named("--quoted")'),
    ],
)
def test_a_value_is_read_by_the_type_of_its_input(words, fact):
    stopped()
    done = bdi("send", "run.db", *words, "--who", "ana")
    assert (done.status, "bdi resume run.db" in done.err, holds(fact)) == (0, True, True)
    assert "human:ana" in bdi("export", "run.db", "--events").out
    assert api.replay("run.db").ok


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("send run.db parts many", "Int"),
        ("send run.db parts", "one value"),
        ("send run.db part 2", "did you mean parts?"),
        ("send run.db packed 2", "bdi tell"),
        ("send run.db label --jsno", "no option --jsno"),
        ("tell run.db parts(2)", "bdi send"),
    ],
)
def test_a_mistake_changes_nothing(line, message):
    stopped()
    done = bdi(*line.split())
    assert (done.status, message in done.err, api.status("run.db").steps) == (2, True, 1)


def test_python_sends_to_one_member_of_a_system():
    stopped(PACKER + "system Line { left = Packer  right = Packer }")
    assert "as in left.parts" in bdi("send", "run.db", "parts", 2).err
    assert api.send("run.db", "right.parts", 2).outcome == "taken"
    assert (holds("packed(2)", "left"), holds("packed(2)", "right")) == (False, True)
    with pytest.raises(api.InputError):
        api.send("run.db", "left.parts", None)


def test_a_live_run_receives_it():
    async def main():
        program = api.load(write("packer.bdi", PACKER))
        async with api.live.start(program, journal="run.db") as agent:
            receipt = await anyio.to_thread.run_sync(api.send, "run.db", "parts", 2)
            with anyio.fail_after(30):
                await agent.until("packed(2)")
            return receipt.live

    assert anyio.run(main)
