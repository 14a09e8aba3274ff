"""An agent as the policy of a Gymnasium environment."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sized
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bdi.connectors.simulators.progress import Progress
from bdi.hosts.outputs import binding
from bdi.protocol.inputs import InputError
from bdi.protocol.output_names import OutputName, show_output
from bdi.support.callbacks import check

if TYPE_CHECKING:
    from bdi.hosts.agent import Agent


@dataclass
class Episode:
    """Neither `terminated` nor `truncated` means that the agent's run ended first."""

    seed: int | None
    total_reward: float = 0.0
    steps: int = 0
    terminated: bool = False
    truncated: bool = False


class _Outputs(dict[OutputName, Any]):
    """Each output keeps its last value, as on a PLC."""

    def __missing__(self, name: OutputName) -> Any:
        text = show_output(name)
        raise InputError(
            f"the environment needs an action, but the agent has not written the output {text}: "
            "write it in a plan that starts at once, or give it a `safe` value"
        )


def run_gymnasium(
    agent: Agent,
    env: Any,
    *,
    sense: Callable[[Any], Iterable[Any]],
    act: OutputName | Callable[[Mapping[Any, Any]], Any],
    seeds: Iterable[int | None] = (None,),
    reward: str | None = None,
    period: float = 1.0,
    progress: bool = True,
) -> list[Episode]:
    """Play one episode for each seed, resetting the agent in between. Its credit stays.

    `sense` turns an observation into facts; a fact that it no longer gives is retracted. `act`
    is the output that holds the action, or a function from the outputs to the action. `reward`
    names an input that is sent each step's reward. A step takes `period` seconds.
    """
    if not period > 0:
        raise InputError(f"period must be above 0, not {period}")
    check("sense", sense, ["observation"], may_yield=True)
    if not isinstance(act, (str, tuple)):
        check("act", act, ["outputs"])
    elif isinstance(act, tuple) and (bound := binding(agent.run, [act])):
        agent.feed(bound)
    label = getattr(getattr(env, "spec", None), "id", "Gymnasium")
    bar = Progress(label, len(seeds) if isinstance(seeds, Sized) else None, "episodes", progress)
    episodes: list[Episode] = []
    for seed in seeds:
        if agent.ended:
            break
        if episodes:
            agent.reset()
        episode, began = Episode(seed), agent.now
        outputs = _Outputs(agent.run.safe_outputs)
        observation, _ = env.reset(seed=seed)
        facts: list[Any] = []
        messages: list[tuple[str, float]] = []
        while True:
            before, facts = facts, list(sense(observation))
            gone = _missing(before, facts)
            at = began + episode.steps * period
            outputs.update(agent.step(at=at, sense=facts, retract=gone, send=messages).outputs)
            if episode.terminated or episode.truncated or agent.ended:
                break
            action = outputs[act] if isinstance(act, (str, tuple)) else act(outputs)
            observation, gain, terminated, truncated, _ = env.step(action)
            episode.terminated, episode.truncated = bool(terminated), bool(truncated)
            episode.total_reward += float(gain)
            episode.steps += 1
            messages = [(reward, float(gain))] if reward else []
            bar.update(len(episodes))
        episodes.append(episode)
    return episodes


def _missing(before: list[Any], after: list[Any]) -> list[Any]:
    def key(fact: Any) -> Any:
        return tuple(fact) if isinstance(fact, list) else fact

    try:
        kept = set(map(key, after))
    except TypeError:
        return []  # not facts at all: `step` will say why
    return [fact for fact in before if key(fact) not in kept]
