"""A LangGraph of one node that counts to n. Run as a script, it counts to 1."""

from typing import Any, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Command


class Count(TypedDict):
    made: int


def counter(n: int) -> Any:
    def add_one(count: Count) -> Any:
        made = count["made"] + 1
        return Command(update={"made": made}, goto=END if made == n else "add_one")

    return StateGraph(Count).add_node(add_one).add_edge(START, "add_one")


if __name__ == "__main__":
    print(counter(1).compile().invoke({"made": 0})["made"])
