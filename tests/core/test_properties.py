import msgspec
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from bdi.core import Run, state
from bdi.protocol.record import as_tuples
from tests.core.driver import Driver
from tests.core.generated import Generator

seeds = st.integers(0, 2**32)
settings_of_reconsider = st.sampled_from(["on change", "on change", "bold", "every 3"])


def play(seed, reconsider="on change", between=lambda driver: None):
    generator = Generator(seed)
    driver = Driver(generator.agent().replace("RECONSIDER", reconsider), cycles_per_instant=300)
    for given_input in generator.inputs(40):
        if driver.run.ending is None:
            driver.feed(given_input)
            between(driver)
    driver.finish() if driver.run.ending else driver.cancel()
    return driver


def restore_into_a_new_run(driver):
    saved = state.snapshot(driver.run)
    driver.run = Run(driver.run.compiled, driver.run.seed, driver.run.limits)
    state.restore(driver.run, as_tuples(msgspec.json.decode(msgspec.json.encode(saved))))
    assert state.snapshot(driver.run) == saved


@settings(max_examples=40)
@given(seeds)
def test_every_exit_handler_runs_exactly_once(seed):
    driver = play(seed)
    assume(not driver.run.ending.fault)  # a limit may end a plan before it can say "in"
    open_plans = {}
    for record in driver.records:
        if record.kind == "output" and record.output == "log":
            open_plans.setdefault(record.source, []).append(record.value)
    for source, said in open_plans.items():
        assert said.count("in") == said.count("out"), source


@settings(max_examples=40)
@given(seeds)
def test_on_change_gives_the_trace_of_cautious(seed):
    assert play(seed).records == play(seed, "cautious").records


@settings(max_examples=25)
@given(seeds, settings_of_reconsider)
def test_a_snapshot_after_every_step_changes_nothing(seed, reconsider):
    assert play(seed, reconsider, restore_into_a_new_run).records == play(seed, reconsider).records


@settings(max_examples=40)
@given(seeds)
def test_between_steps_each_strategy_obeys_its_row_and_each_resource_has_one_holder(seed):
    def check(driver):
        goals = driver.run.internals.members.by_name["A"].goals
        for goal in goals if driver.run.ending is None else ():
            strategy = goal.kind.declared.commitment
            assert not (goal.adopted and goal.achieved)
            if goal.adopted and strategy != "blind":
                assert goal.impossible is None
            if goal.adopted and strategy == "open_minded":
                assert goal.desired
                assert not goal.plan or goal.plan.key in [o.plan for o in goal.kind.options(goal)]
        for holders in goals.resources.holders.values():
            running = [holder.goal for holder in holders if holder.running]
            assert all(one.shares_with(other) for one in running for other in running)

    driver = play(seed, between=check)
    strategies = {
        name: goal.commitment
        for name, goal in driver.run.internals.members.by_name["A"].agent.goals.items()
    }
    for record in driver.records:
        if record.kind == "abort" and record.reason in ("Unlicensed", "Superseded"):
            assert strategies[record.goal] == "open_minded"
        if record.kind == "release" and strategies[record.goal] == "blind":
            assert record.reason == "Achieved" or "wa" in record.because  # a subgoal, let go
