"""`drive` rules: outputs that follow the beliefs.

The rule engine keeps, for each driven output, a row of keys, rule number and value for every
solution, and says which keys have changed. At the end of a cycle each of those gets the value of
its least row, or else the safe value. Outputs go in the order in which their rules read one
another through `sent`, so a chain of them settles within the cycle.

In a pause, and in an ending for a fault, all rest at their safe values.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from bdi.core.conclusions import part
from bdi.core.outputs import Output, Outputs
from bdi.core.recorder import Recorder
from bdi.protocol.records import ErrorRecord
from experts.rules.engine import Engine
from experts.rules.relation import Relation
from lang.analysis.outputs import OutputReads
from lang.coercion import coerce
from lang.graphs import components
from lang.ir.agents import CheckedAgent
from lang.values import Fault, Row, Value, show_term

MAX_ROUNDS = 1_000  # cycles in a row that change an output whose rules read their own result


def driving_order(agent: CheckedAgent) -> dict[str, bool]:
    """The driven outputs, each with whether it rests on itself."""
    reads, needs = OutputReads(agent), {drive.output: set[str]() for drive in agent.drives}
    for drive in agent.drives:
        found = reads.of(drive.when, drive.value, *drive.keys)
        needs[drive.output].update(read.output for read in found if read.output in needs)
    groups = components(needs)
    return {name: len(group) > 1 or name in needs[name] for group in groups for name in group}


class Drives:
    def __init__(
        self,
        order: dict[str, bool],
        outputs: Outputs,
        engine: Engine,
        recorder: Recorder,
        settle: Callable[[], None],
    ) -> None:
        self._recorder, self._progress, self._settle = recorder, recorder.progress, settle
        self._outputs = [outputs[name] for name in order]
        self._relations = [engine.relations[part(name, "driven")] for name in order]
        self._finders = []
        for place, relation in enumerate(self._relations):
            keys = len(self._outputs[place].port.keys)
            self._finders.append(relation.finder(tuple(range(keys)), keys + 2))
            engine.watch(relation.name, partial(self._note, place))
        # By an output's place, its keys to look at, each with whether to journal its errors.
        self._changed: dict[int, dict[Row, bool]] = {}
        self._resting = False
        self._is_circular, self._rounds = list(order.values()), 0

    def _note(self, place: int, relation: Relation) -> None:
        changed = self._changed.setdefault(place, {})
        changed.update((row[:-2], True) for row in (*relation.added, *relation.removed))

    def _note_all(self, is_news: bool) -> None:
        for place, output in enumerate(self._outputs):
            keys = [*output.keys, *(row[:-2] for row in self._relations[place].rows)]
            self._changed[place] = dict.fromkeys(filter(output.is_driven, keys), is_news)

    @property
    def _must_rest(self) -> bool:
        ending = self._progress.ending
        return self._progress.paused is not None or (ending is not None and ending.fault)

    def end_cycle(self) -> bool:
        """Sends what has changed. Returns whether that calls for another cycle."""
        if self._resting != self._must_rest:
            self._resting = not self._resting
            self._note_all(True)
        was_read, circling, changed = False, None, self._changed
        for place in range(min(changed), len(self._outputs)) if changed else ():
            for keys, is_news in sorted(changed.pop(place).items()) if place in changed else ():
                if self._follow(place, keys, is_news) and self._outputs[place].is_read:
                    was_read = True
                    circling = self._outputs[place] if self._is_circular[place] else circling
                    self._settle()
        self._rounds = self._rounds + 1 if circling else 0
        if circling and self._rounds > MAX_ROUNDS:
            limit = f"{circling.qualified} has changed in {MAX_ROUNDS:,} cycles at one instant"
            advice = "its `drive` rules read their own result, and must come to rest"
            self._progress.halt(f"limit passed: {limit}; {advice}")
        return was_read

    def _follow(self, place: int, keys: Row, is_news: bool) -> bool:
        output = self._outputs[place]
        value, source = output.port.safe, "safe"
        for row in () if self._resting else sorted(self._finders[place](keys)):
            if self._fits(output, keys, row[-1], is_news):
                value, source = row[-1], "drive"
                break
        if value == output.value(keys):
            return False
        output.write(value, source, keys)
        return True

    def _fits(self, output: Output, keys: Row, value: Value, is_news: bool) -> bool:
        """As in any rule, an error makes that one solution false."""
        try:
            if keys not in output.keys:
                output.check_new(keys)
            if output.port.type.narrowed:
                coerce(value, output.port.type, output.port.name)
        except Fault as fault:
            if is_news:
                place = f"drive {show_term(output.port.name, keys)}"
                self._recorder.record(ErrorRecord, place, str(fault))
            return False
        return True

    def forget_changes(self) -> None:
        """So that what an interlock withheld is not tried again and again."""
        self._changed.clear()

    def restored(self) -> None:
        """Looks at every key again. That sends nothing, unless the program is another."""
        if self._progress.started:
            self._resting = self._must_rest
            self._changed.clear()
            if self._progress.ending is None:
                self._note_all(False)
        else:
            self._resting = False
