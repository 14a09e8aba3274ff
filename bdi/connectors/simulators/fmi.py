"""An agent supervising an FMI co-simulation unit, through FMPy."""

from __future__ import annotations

import math
import os
import shutil
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from ctypes import byref, c_bool, c_double
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bdi.connectors.simulators.progress import Progress
from bdi.hosts.outputs import binding
from bdi.protocol.inputs import InputError
from bdi.support.callbacks import notifier
from bdi.support.extras import require
from lang.values import SECOND, micros

if TYPE_CHECKING:
    from bdi.hosts.agent import Agent

Belief = str | tuple[Any, ...]
_DISCARD = 2  # the status of a step that was not completed, in FMI 2 and 3


def run_fmu(
    agent: Agent,
    path: str | os.PathLike[str],
    *,
    stop: float,
    period: float,
    sense: Mapping[str, Belief] | None = None,
    act: Mapping[Any, str] | None = None,
    start_values: Mapping[str, Any] | None = None,
    on_scan: Callable[[float, dict[str, Any]], object] | None = None,
    progress: bool = True,
) -> dict[str, Any]:
    """Every `period` seconds until `stop`: read the unit, step the agent, write the unit.

    `sense` maps the unit's variables to beliefs, as "level" or ("level", "north"), and `act`
    maps the agent's outputs to the unit's inputs. Each defaults to the names that both share.
    Returns the last readings, and gives those of every scan to `on_scan(seconds, readings)`.
    A unit that asks to terminate gets a last scan at the time that it reached.
    """
    if not (period >= 1 / SECOND and stop >= 0):
        raise InputError(f"period must be above 0 and stop not below, not {period} and {stop}")
    if on_scan is not None:
        on_scan = notifier("on_scan", on_scan, "seconds", "readings")
    description = _describe(Path(path))
    wiring = _Wiring(agent, description, sense, act)
    for name in start_values or {}:
        wiring.variable(name)
    end = _last_scan(Path(path), description.coSimulation, micros(stop), micros(period))
    bar, began = Progress(Path(path).name, stop, "s", progress), agent.run.now
    if (
        bound := binding(agent.run, [n for n in wiring.inputs if isinstance(n, tuple)])
    ) is not None:
        agent.feed(bound)
    safe = {wiring.inputs[n].name: v for n, v in agent.run.safe_outputs if n in wiring.inputs}
    with _instance(Path(path), description, safe | dict(start_values or {})) as unit:
        now, terminated = 0, False
        while True:
            readings = {v.name: _get(unit, v) for v, _ in wiring.beliefs}
            facts, absent = wiring.facts(readings)
            step = agent.step(at=(began + now) / SECOND, sense=facts, retract=absent)
            for output, value in step.outputs:
                if output in wiring.inputs and not terminated:
                    _set(unit, wiring.inputs[output], value)
            if on_scan:
                on_scan(now / SECOND, readings)
            if now >= end or terminated or agent.ended:
                return readings
            length = min(micros(period), end - now)
            now, terminated = _step(Path(path), unit, description, now, length)
            bar.update(now / SECOND)


def _last_scan(path: Path, abilities: Any, stop: int, period: int) -> int:
    if own := abilities.fixedInternalStepSize:
        steps = period / SECOND / float(own)
        if not math.isclose(steps, round(steps)):
            late = f"{path} moves in steps of {own} s, so its readings will lag"
            warnings.warn(f"{late}: make period a multiple of that", stacklevel=3)
    return stop if abilities.canHandleVariableCommunicationStepSize else stop - stop % period


def _step(path: Path, unit: Any, description: Any, now: int, length: int) -> tuple[int, bool]:
    """The time that the unit reached, and whether it asks to terminate there."""
    failure = require("fmpy.fmi1", extra="fmi").FMICallException
    fmi2, step = description.fmiVersion == "2.0", (now / SECOND, length / SECOND)
    terminate, reached = c_bool(), c_double(sum(step))
    try:
        if fmi2:
            unit.doStep(*step)
        else:  # FMPy's doStep loses these results when the step is discarded
            results = byref(c_bool()), byref(terminate), byref(c_bool()), byref(reached)
            unit.fmi3DoStep(unit.component, *step, True, *results)
    except failure as error:
        place = f"the step from {step[0]:g} s to {sum(step):g} s"
        if error.status != _DISCARD:
            raise InputError(f"{path} failed in {place}: {error}") from None
        if fmi2:
            kinds = require("fmpy.fmi2", extra="fmi")
            with suppress(failure):  # a unit need not know either
                terminate.value = unit.getBooleanStatus(kinds.fmi2Terminated)
                reached.value = unit.getRealStatus(kinds.fmi2LastSuccessfulTime)
        if not terminate:
            raise InputError(f"{path} discarded {place}: try a shorter period") from None
    if terminate:
        return min(max(micros(reached.value), now), now + length), True
    return now + length, False


class _Wiring:
    """Which variable feeds which belief, and which output which variable."""

    def __init__(
        self,
        agent: Agent,
        description: Any,
        sense: Mapping[str, Belief] | None,
        act: Mapping[Any, str] | None,
    ) -> None:
        self._variables = {variable.name: variable for variable in description.modelVariables}
        self._arities: dict[str, int] = {}
        outputs = []
        for member in agent.program.unit.agents:
            prefix = f"{member.name}." if agent.program.unit.system else ""
            declared = (r for r in member.relations.values() if r.declared)
            self._arities |= {prefix + r.name: len(r.columns) for r in declared}
            outputs += [prefix + p.name for p in member.ports.values() if p.kind == "output"]
        if sense is None:
            sense = {name: name for name in self._named("output") if name in self._arities}
        if act is None:
            act = {name: name for name in self._named("input") if name in outputs}
        if not sense:
            raise InputError(
                f"no output of the unit ({', '.join(self._named('output'))}) is named like a "
                "belief: connect them with sense={variable: belief}"
            )
        self.beliefs = [
            (self.variable(name), (belief,) if isinstance(belief, str) else tuple(belief))
            for name, belief in sense.items()
        ]
        self.inputs = {output: self.variable(name) for output, name in act.items()}
        for output, variable in self.inputs.items():
            if isinstance(output, tuple):
                agent.run.validator.output(output)
            elif output not in outputs:
                raise InputError(f"the agent has no output {output}; it has {', '.join(outputs)}")
            if variable.causality != "input" and variable.variability != "tunable":
                raise InputError(f"{variable.name} is not an input of the unit")

    def _named(self, causality: str) -> list[str]:
        return [name for name, v in self._variables.items() if v.causality == causality]

    def variable(self, name: str) -> Any:
        if name not in self._variables:
            known = ", ".join(self._named("input") + self._named("output"))
            raise InputError(f"the unit has no variable {name}; its inputs and outputs are {known}")
        if self._variables[name].shape:
            raise InputError(f"{name} is an array, and only single values can be connected")
        return self._variables[name]

    def facts(self, readings: dict[str, Any]) -> tuple[list[Any], list[Any]]:
        """What to sense and what to retract. A Boolean with no column to go in is a flag."""
        sensed, absent = [], []
        for variable, belief in self.beliefs:
            value = readings[variable.name]
            if type(value) is not bool or self._arities.get(belief[0]) != len(belief) - 1:
                sensed.append((*belief, value))
            elif value:
                sensed.append(belief)
            else:
                absent.append(belief)
        return sensed, absent


def _describe(path: Path) -> Any:
    fmpy = require("fmpy", extra="fmi")
    try:
        description = fmpy.read_model_description(str(path))
    except Exception as error:  # FMPy raises plain Exceptions
        raise InputError(f"{path} cannot be read as an FMU: {error}") from None
    if description.coSimulation is None or description.fmiVersion == "1.0":
        raise InputError(f"{path} is not a co-simulation unit of FMI 2 or 3: export it as one")
    return description


@contextmanager
def _instance(path: Path, description: Any, start_values: dict[str, Any]) -> Iterator[Any]:
    simulation = require("fmpy.simulation", extra="fmi")
    with ExitStack() as cleanup:
        folder = require("fmpy", extra="fmi").extract(str(path))
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        unit = simulation.instantiate_fmu(folder, description, "CoSimulation")
        cleanup.callback(unit.freeInstance)
        # Left until the process exits, pythonfmu's units free this twice and corrupt the heap.
        if release := getattr(unit.dll, "finalizePythonInterpreter", None):
            cleanup.callback(release)
        if description.fmiVersion == "2.0":
            unit.setupExperiment(startTime=0.0)
        simulation.apply_start_values(unit, description, start_values)
        unit.enterInitializationMode()
        unit.exitInitializationMode()
        yield unit
        unit.terminate()


def _accessor(unit: Any, verb: str, variable: Any) -> Any:
    if variable.type == "Enumeration":
        return getattr(unit, f"{verb}Integer", None) or getattr(unit, f"{verb}Int64")
    return getattr(unit, verb + variable.type)


def _get(unit: Any, variable: Any) -> Any:
    [value] = _accessor(unit, "get", variable)([variable.valueReference])
    if variable.type == "Boolean":
        return bool(value)
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _set(unit: Any, variable: Any, value: Any) -> None:
    _accessor(unit, "set", variable)([variable.valueReference], [value])
