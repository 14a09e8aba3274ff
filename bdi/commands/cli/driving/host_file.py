"""The Python file given by `--host`: the agent's actions, and perhaps a `main` that drives it."""

from __future__ import annotations

import inspect
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from bdi.commands.cli.errors import RunFault, UsageError
from bdi.commands.cli.terminal import warn
from bdi.protocol.inputs import InputError
from bdi.services.actions import Actions
from bdi.storage.journal.errors import JournalError
from bdi.support.callbacks import check, run_now
from bdi.support.redaction import redact
from bdi.support.typed_actions import keeping_order, marked_name
from lang.ir.agents import Unit
from lang.signatures import is_async, takes, yields

Function = Callable[..., Any]

_HOOKS = {"main", "on_output", "model"}
_LOADING = threading.Lock()


@dataclass
class HostFile:
    path: Path | None = None
    actions: dict[str, Function] = field(default_factory=dict)
    main: Function | None = None
    on_output: Function | None = None
    model: object = None

    def blamed(self, error: Exception) -> Exception:
        """What to report: an error that passed through the host's code is placed there."""
        if self.path is None or isinstance(error, (JournalError, BrokenPipeError)):
            return error
        hooks = (getattr(hook, "__code__", None) for hook in (self.main, self.on_output))
        place = _place(error, self.path, *(code.co_filename for code in hooks if code))
        if place is None:
            return error
        kind = UsageError if isinstance(error, InputError) else RunFault
        return kind(f"{place}: error: {_described(error)}")

    def blocking_actions(self) -> dict[str, Function]:
        """The actions for a clock that stands still: an async one is run to its end."""
        return {name: _blocking(name, function) for name, function in self.actions.items()}


def _place(error: Exception, path: Path, *others: str) -> str | None:
    """The innermost line that the error passed through in the host's file or one beside it."""
    from traceback import extract_tb

    if isinstance(error, SyntaxError) and error.lineno:
        return f"{error.filename}:{error.lineno}"
    folder = path.resolve().parent
    for frame in reversed(extract_tb(error.__traceback__)):
        file = Path(frame.filename)
        if frame.filename in others or (file.is_file() and file.resolve().parent == folder):
            return f"{file}:{frame.lineno}"
    return None


def _described(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    cause = error.msg if isinstance(error, SyntaxError) else error
    return redact(f"{type(error).__name__}: {cause}".removesuffix(": "))


def _blocking(name: str, function: Function) -> Function:
    def call(*args: Any) -> Any:
        result = function(*args)
        return run_now(f"the action {name}", result) if inspect.iscoroutine(result) else result

    return keeping_order(call, function)


def _as_coroutine_function(main: Function) -> Function:
    async def call(agent: Any) -> Any:
        return await main(agent)

    return main if inspect.iscoroutinefunction(main) else call


def load_host(path: Path | None, unit: Unit | None, known: Sequence[Unit] = ()) -> HostFile:
    """With no unit it is for a worker or a server, which may meet programs beyond the `known`."""
    host = HostFile(path)
    if path is None:
        return host
    names = _names_in(path)
    host.actions = _actions(path, names, unit)
    if unit is not None:
        _warn_of_undeclared(path, names, unit)
    for each in known:
        host.actions |= _actions(path, names, each)
    rest = {name: value for name, value in names.items() if name not in host.actions}
    host.main = _hook(path, rest, "main", "agent")
    host.on_output = _hook(path, rest, "on_output", "name", "value")
    try:
        if rest.get("on_output") is not None:
            check("on_output", rest["on_output"], None)
        if unit is not None:
            Actions(unit, host.actions, "")
    except InputError as error:
        raise UsageError(f"{path}: error: {error}") from None
    # In a host whose agent asks nothing, `model` is most likely the simulator.
    asks = unit is None or any(agent.prompts for agent in unit.agents)
    if asks and not inspect.ismodule(rest.get("model")):
        host.model = rest.get("model")
    if host.main is not None and yields(host.main):
        raise UsageError(f"{path}: error: main must not yield: it calls agent.step itself")
    if host.main is not None and is_async(host.main):
        host.main = _as_coroutine_function(host.main)
    if not (host.actions or host.main or host.on_output or host.model is not None):
        warn(f"{path}: warning: it defines no action, main(agent), on_output(name, value) or model")
    return host


def load_host_apart(path: Path | None, unit: Unit) -> HostFile:
    """A copy that shares no state with another: the modules beside it are loaded afresh too."""
    if path is None:
        return HostFile()
    folder = path.resolve().parent
    with _LOADING:
        known = set(sys.modules)
        host = load_host(path, unit)
        sys.path[:] = dict.fromkeys(sys.path)
        new = {name: sys.modules[name] for name in sys.modules.copy().keys() - known}
        beside = {name for name, module in new.items() if _is_in(folder, module)}
        for name in new:
            if name.partition(".")[0] in beside:
                del sys.modules[name]
    return host


def _is_in(folder: Path, module: ModuleType) -> bool:
    places = [getattr(module, "__file__", None), *getattr(module, "__path__", ())]
    return any(Path(place).parent == folder for place in places if place)


def _names_in(path: Path) -> dict[str, Any]:
    source = path.read_bytes()
    module = ModuleType("bdi_host")
    module.__file__ = str(path.absolute())
    sys.modules[module.__name__] = module
    sys.path.insert(0, str(path.resolve().parent))
    _warn_of_hidden_neighbours(path)
    try:
        exec(compile(source, str(path), "exec", dont_inherit=True), vars(module))
    except Exception as error:
        raise UsageError(f"{_place(error, path) or path}: error: {_described(error)}") from None
    return vars(module)


def tools_in(path: Path) -> dict[str, Function]:
    """Those that are marked or in `actions`; failing these, the file's own public functions."""
    names = _names_in(path)
    found = _actions(path, names, None)
    listed = names.get("actions", names.get("ACTIONS"))
    if chosen := _marked(names) | (listed if isinstance(listed, dict) else {}):
        return {name: function for name, function in chosen.items() if callable(function)}
    for name, value in names.items():  # LangChain's @tool leaves an object that holds the function
        if type(value).__module__.startswith("langchain_core.tools"):
            found[name] = getattr(value, "func", None) or getattr(value, "coroutine", value)
    return {name: found[name] for name in names if name in found}


def _warn_of_hidden_neighbours(path: Path) -> None:
    for name in ("lang", "plans", "experts"):
        if (neighbour := path.with_name(f"{name}.py")).is_file() and neighbour != path:
            warn(f"{neighbour}: warning: `import {name}` gives bdi's own package: rename this file")


def _hook(path: Path, names: dict[str, Any], name: str, *parameters: str) -> Function | None:
    function = names.get(name)
    if not callable(function):
        return None
    if not takes(function, len(parameters)):
        raise UsageError(f"{path}: error: it must be {name}({', '.join(parameters)})")
    return cast(Function, function)


def _actions(path: Path, names: dict[str, Any], unit: Unit | None) -> dict[str, Function]:
    if unit is None:  # not what the file merely imports: any program could then call that
        own = {n for n, f in names.items() if getattr(f, "__module__", "") == names["__name__"]}
        declared = {name for name in own - _HOOKS if name[0] != "_"}
        declared -= {name for name in declared if inspect.isclass(names[name])}
    else:
        declared = {name for agent in unit.agents for name in agent.actions}
    found = {name: names[name] for name in sorted(declared) if callable(names.get(name))}
    listed = {} if "actions" in found else names.get("actions", names.get("ACTIONS", {}))
    if not isinstance(listed, dict):
        raise UsageError(f"{path}: error: `actions` must be a dict from names to functions")
    marked = {
        name: function
        for name, function in _marked(names).items()
        if unit is None or name.rpartition(".")[2] in declared
    }
    unmarked = {name: function for name, function in found.items() if not marked_name(function)}
    return unmarked | marked | listed


def _marked(names: dict[str, Any]) -> dict[str, Function]:
    return {name: each for each in names.values() if (name := marked_name(each))}


def _warn_of_undeclared(path: Path, names: dict[str, Any], unit: Unit) -> None:
    for name in _marked(names):
        if not any(name.rpartition(".")[2] in agent.actions for agent in unit.agents):
            warn(f"{path}: warning: {name} is marked as an action, and {unit.name} declares none")


def unserved(unit: Unit, actions: dict[str, Function]) -> list[str]:
    """The declared actions that have no function."""
    return sorted(
        {
            name
            for agent in unit.agents
            for name in agent.actions
            if name not in actions and f"{agent.name}.{name}" not in actions
        }
    )
