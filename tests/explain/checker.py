"""Checks the plain data of a proof. It imports nothing of the product.

It has its own reading of the laws and its own naive model, which it trusts only for what a proof
cannot show: that something is absent, and that an aggregate has left nothing out.
"""

import operator
from graphlib import CycleError, TopologicalSorter

from tests.explain.generated import STRATA, VALUES

SIGNS = {
    "<": operator.lt, "<=": operator.le, "=": operator.eq,
    "!=": operator.ne, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip


class Rejected(Exception):
    pass


def require(condition, node, complaint):
    if not condition:
        raise Rejected(f"{complaint}: {node}")


def unify(args, row, env):
    env = dict(env)
    for arg, value in zip(args, row, strict=True):
        if isinstance(arg, str) and arg != "_":
            arg = env.setdefault(arg, value)
        if arg not in ("_", None, value):
            return None
    return env


def matching(facts, name, args, env):
    found = (unify(args, row, env) for other, row in facts if other == name)
    return [each for each in found if each is not None]


def folded(facts, literal, env):
    _, name, args, fold, own, _, _ = literal
    values = [each[own] for each in matching(facts, name, args, env)]
    if fold in ("min", "max"):
        return {"min": min, "max": max}[fold](values, default=None)
    return len(set(values)) if fold == "count" else sum(values)


class World:
    """`asserted` maps each (relation, row) to its source, its last write and its first."""

    def __init__(self, program, asserted, now):
        self.program, self.asserted, self.now = program, asserted, now
        self.facts = set(asserted)
        for names in STRATA:
            while fresh := self._derive(names) - self.facts:
                self.facts |= fresh

    def _derive(self, names):
        derived = set()
        for head, args, body in self.program:
            envs = [{}] if head in names else []
            for literal in body:
                envs = [found for env in envs for found in self._solve(literal, env)]
            derived |= {(head, tuple(env.get(arg, arg) for arg in args)) for env in envs}
        return derived

    def _solve(self, literal, env):
        match literal:
            case ("atom", name, args):
                return matching(self.facts, name, args, env)
            case ("held", name, args, seconds):
                old = [
                    f for f, (_, _, since) in self.asserted.items() if since + seconds <= self.now
                ]
                return matching(old, name, args, env)
            case ("from", name, args, kind):
                given = [
                    f for f, (source, _, _) in self.asserted.items() if source.startswith(kind)
                ]
                return matching(given, name, args, env)
            case ("or", sides):
                return [found for side in sides for found in self._solve(side, env)]
            case ("let", own, left, right):
                return [env | {own: (env.get(left, left) + env.get(right, right)) % len(VALUES)}]
            case ("not", name, args):
                holds = not matching(self.facts, name, args, env)
            case ("compare", sign, left, right):
                holds = SIGNS[sign](env.get(left, left), env.get(right, right))
            case ("aggregate", *_, sign, right):
                value = folded(self.facts, literal, env)
                holds = value is not None and SIGNS[sign](value, env.get(right, right))
        return [env] if holds else []


def check(proof, world):
    nodes = proof["nodes"]
    try:
        TopologicalSorter({node["id"]: node["children"] for node in nodes}).prepare()
    except CycleError:
        raise Rejected("it rests on itself") from None
    for node in nodes:
        children = [nodes[i] for i in node["children"]]
        require(node["model"] or not any(c["model"] for c in children), node, "a mark is missing")
        if node["holds"]:
            require(all(child["holds"] for child in children), node, "it rests on a failure")
            _check_holding(node, children, nodes, world)
        else:
            _check_failing(node, children, world)


def _fact(node):
    return node["relation"], tuple(node["args"])


def _facts(nodes):
    return [_fact(node) for node in nodes if node["kind"] in ("fact", "law") and node["holds"]]


def _arithmetic(text):
    """Whether a comparison such as `1 = (2 + 2) % 3` is true; None if it is not of numbers."""
    if not set(text) <= set("0123456789 ()+%<>=!"):
        return None
    return eval(text.replace(" = ", " == "))


def _check_holding(node, children, nodes, world):
    kind = node["kind"]
    if kind == "fact":
        source, at, _ = world.asserted.get(_fact(node), (None,) * 3)
        require((node["source"], node["at"]) == (source, at), node, "it was not so asserted")
        require(node["model"] == source.startswith("model"), node, "it is wrongly marked")
    elif kind == "law":
        head, args, body = world.program[int(node["law"][1:])]
        env = node["bindings"]
        require(_fact(node) == (head, tuple(env.get(a, a) for a in args)), node, "not its head")
        for literal in body:
            require(_shown(literal, env, children, nodes, world), node, f"{literal} is not shown")
    elif kind == "test":
        require(_arithmetic(node["text"]), node, "the comparison is false")
    elif kind == "not":
        require(not matching(world.facts, *_fact(node), {}), node, "there is such a fact")
    elif kind == "held":
        (fact,) = _facts(children)
        require(node["since"] == world.asserted[fact][2], node, "it has held since another time")
        require(node["since"] + node["seconds"] <= world.now, node, "it has not held so long")
    else:
        require(kind == "aggregate", node, "no such step")


def _shown(literal, env, children, nodes, world):
    """Whether the children of a law's node establish one of its literals."""

    def of_kind(kind):
        return [child for child in children if child["kind"] == kind]

    def under(node):
        return [nodes[i] for i in node["children"]]

    def among(evidence, name, args):
        return env in matching(_facts(evidence), name, args, env)

    def tests(text):
        return [test for test in of_kind("test") if test["text"] == text]

    match literal:
        case ("atom", name, args):
            return among(children, name, args)
        case ("from", name, args, kind):
            return among([c for c in of_kind("fact") if c["source"].startswith(kind)], name, args)
        case ("held", name, args, seconds):
            return any(
                h["seconds"] == seconds and among(under(h), name, args) for h in of_kind("held")
            )
        case ("or", sides):
            return any(_shown(side, env, children, nodes, world) for side in sides)
        case ("not", name, args):
            pattern = tuple(None if arg == "_" else env.get(arg, arg) for arg in args)
            return (name, pattern) in map(_fact, of_kind("not"))
        case ("compare", sign, left, right):
            return tests(f"{env.get(left, left)} {sign} {env.get(right, right)}")
        case ("let", own, left, right):
            operands = f"{env.get(left, left)} + {env.get(right, right)}"
            return tests(f"{env[own]} = ({operands}) % {len(VALUES)}")
        case ("aggregate", _, _, fold, _, sign, right):
            value = folded(world.facts, literal, env)
            return any(
                (each["op"], each["value"]) == (fold, value)
                and folded(_facts(under(each)), literal, env) == value
                for test in tests(f"{value} {sign} {env.get(right, right)}")
                for each in under(test)
            )


def _check_failing(node, children, world):
    kind = node["kind"]
    if kind == "absent" and "relation" in node:
        require(not matching(world.facts, *_fact(node), {}), node, "it does hold")
    elif kind == "law":
        require(not all(child["holds"] for child in children), node, "it lacks nothing")
    elif kind == "test":
        require(not _arithmetic(node["text"].removesuffix(" is false")), node, "it is true")
    elif kind == "not":
        require(_facts(children), node, "no fact contradicts it")
    else:
        require(kind in ("absent", "aggregate"), node, "no such step")
