"""Random agents and random things to do to them, from one seed."""

import random

from bdi.protocol.inputs import Decide, Observe, Reply

FLAGS = ("f0", "f1", "f2", "f3")
PLANS, GOALS = 5, 4
STRATEGIES = ("blind", "single_minded", "open_minded")


class Generator:
    """Each plan says `in` when it is entered and `out` when its exit handler begins."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.names = 0

    def maybe(self, text, chance=0.4):
        return text if self.random.random() < chance else ""

    def condition(self):
        a, b = self.pick(FLAGS), self.pick(FLAGS)
        return self.pick(
            [a, a, f"not {a}", f"{a} and not {b}", f"{a} or {b}", f"held 2s {a}", "both"]
        )

    def event(self):
        self.names += 1
        wait = f"wait {self.pick([1, 2, 3])}s"
        receive = f"x{self.names} <- {self.pick(['inbox', 'belt'])}"
        return self.pick([wait, wait, receive, f"await {self.condition()}"])

    def simple(self, plan, in_handler):
        flag = self.pick(FLAGS)
        choices = [
            self.event(),
            self.event(),
            f"believe {flag}",
            f"forget {flag}",
            "do act",
            "SKIP",
        ]
        choices += ["1 -> belt", "1 -> r0", "2 -> r1", 'fail "no"', "do gated"]
        if not in_handler:
            choices += ["STOP", f"achieve G{self.random.randrange(GOALS)}"]
        if plan + 1 < PLANS:
            choices += [f"P{self.random.randrange(plan + 1, PLANS)}(true)"] * 4
        return self.pick(choices)

    def process(self, plan, depth, in_handler=False):
        if depth == 0 or self.random.random() < 0.25:
            return self.simple(plan, in_handler)
        p, q = (self.process(plan, depth - 1, in_handler) for _ in range(2))
        return self.pick(
            [
                f"({p} ; {q})",
                f"({p} ; {q})",
                f"({p} || {q})",
                f"({p} interrupt {self.event()} ; {q})",
                f"({self.event()} ; {p} [] {self.event()} ; {q})",
                f"try {{ {p} }} else {{ {q} }}",
                f"if {self.condition()} {{ {p} }} else {{ {q} }}",
            ]
        )

    def plan(self, i):
        handlers = "".join(
            self.maybe(f"\n    on {kind} := {self.process(i, 1, True)}")
            for kind in ("abort", "suspend", "resume")
        )
        loop = self.maybe(f" ; wait 1s ; P{i}(false)", 0.3)
        tidy = self.process(i, 1, True) if self.maybe("yes") else "SKIP"
        return f"""
  plan P{i}(first: Bool) {{
    body := if first {{ "in" -> log }} ; {self.process(i, 2)}{loop}{handlers}
    on exit := "out" -> log ; {tidy}
  }}"""

    def goal(self, i):
        lines = [
            f"commit {self.pick(STRATEGIES)} to G{i}",
            f"desire G{i} while {self.condition()} priority {self.pick([0, 0, 1, 2])}",
            self.maybe(f"achieved G{i} when {self.condition()}"),
            self.maybe(f'impossible G{i} when {self.condition()} because "no"', 0.3),
            self.maybe(f'suspend G{i} while {self.condition()} because "later"', 0.3),
        ]
        for _ in range(self.pick([1, 2, 3])):
            uses = ", ".join(self.random.sample(["r0", "r1", "r2"], self.pick([0, 1, 1, 2])))
            lines.append(
                f"intend P{self.random.randrange(PLANS)}(true) for G{i}"
                f" when {self.pick(['true', self.condition()])} worth {self.pick([0, 1, 2])}"
                + (uses and f" uses {uses}")
                + self.maybe(" retry 1 after 2s", 0.2)
            )
        return "\n  ".join(filter(None, lines))

    def agent(self):
        """With RECONSIDER where that setting goes."""
        goals = "\n  ".join(self.goal(i) for i in range(GOALS))
        return f"""agent A {{
  belief f0  belief f1  belief f2  belief f3 expires 4s
  law both = f0 and f1 => both
  input inbox: Int {self.maybe("expires 3s")}
  channel belt: Int
  output log: String  output r0: Int safe 0  output r1: Int
  action act {self.maybe("timeout 4s")}
  action gated needs approval if true within 5s
  grace 6s
  commit blind
  reconsider RECONSIDER {self.maybe("choose softmax 1.0", 0.15)}
  {goals}
  {"".join(self.plan(i) for i in range(PLANS))}
}}"""

    def inputs(self, count):
        at = 0
        for _ in range(count):
            at += self.pick([0, 0, 500_000, 1_000_000, 2_000_000])
            flags = tuple((flag, ()) for flag in self.random.sample(FLAGS, self.pick([1, 1, 2])))
            yield self.pick(
                [
                    Observe(at, sense=flags),
                    Observe(at, sense=flags),
                    Observe(at, retract=flags),
                    Observe(at, retract=flags),
                    Observe(at, send=(("inbox", 1),)),
                    Reply(
                        at, (self.pick(["act", "gated"]), None), None, self.pick([None, None, "no"])
                    ),
                    Decide(at, ("gated", None), self.pick([True, False])),
                ]
            )
