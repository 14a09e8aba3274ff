"""Small random agents that use most of the language."""

HEAD = """
  belief a  belief b {expires}  belief x  belief y
  belief t(latest v: Float) {stale}
  belief n(latest k: Int)
  belief last(latest v: Float)
  fact n(0)
  sensed a, b, t
  input go: Int {queued}
  channel c: Int  channel d: Int
  action act: Int {timeout}
  action gated(k: Int) needs approval if k > 1 within 2s
  law hot = t(v) and {heat} => hot
"""
ATOMS = ["a", "b", "x", "y", "hot", "held 2s a", "held 1s x", "t(_)"]
HEATS = ["v > 5", "v >= 5", "v * 2 - 1 > 10", "abs(v - 4) < 1.5", "v = 5"]


class Generator:
    def __init__(self, random):
        self.random = random
        self.names = 0
        self.atoms = random.sample(ATOMS, 3)
        self.steps = [0, 2, *random.sample(range(16), 5)]

    def pick(self, *options):
        return self.random.choice(options)

    def fresh(self):
        self.names += 1
        return f"v{self.names}"

    def condition(self):
        def part():
            if self.random.random() < 0.15:
                k = self.fresh()
                return f"(n({k}) and {k} {self.pick('> 2', '= 2', '< 0', '% 2 = 1')})"
            return self.pick("", "", "not ") + self.pick(*self.atoms)

        return " and ".join(part() for _ in range(self.pick(1, 1, 2)))

    def event(self):
        return self.pick(
            f"wait {self.pick(1, 2, 3)}s",
            f"await {self.condition()}",
            self.pick("_ <- go", "_ <- c"),
        )

    def step(self):
        v, k = self.fresh(), self.fresh()
        flag = self.pick("x", "y")
        return [
            f"believe {flag}",
            f"forget {flag}",
            f"believe {flag} ; {self.event()} ; forget {flag}",
            f"wait {self.pick(1, 2, 3)}s",
            f"await {self.condition()}",
            f"1 -> {self.pick('c', 'd')}",
            f"_ <- {self.pick('c', 'd')}",
            f"{v} <- go ; if {v} {self.pick('> 3', '+ 1 = 3', '* 2 < -3')} {{ believe {flag} }}",
            f"if n({k}) {{ believe n({k} + 1) }}",
            f"{v} <- go ; if n({k}) {{ believe n({k} + {v}) ; believe last({k} + {v}) }}",
            f"try {{ {v} <- do act ; if {v} = 2 {{ believe {flag} }} }} else {{ forget {flag} }}",
            f"try {{ do gated({self.pick(1, 2)}) }} else {{ believe {flag} }}",
            f"if t({v}) {{ believe last({v}) }}",
            f"if last({k}) and t({v}) and {v} > {k} {{ believe {flag} }}",
            "achieve Sub",
            self.pick("_ <- do act", "STOP", "SKIP"),
        ][self.pick(*self.steps)]

    def process(self, depth):
        if depth == 0 or self.random.random() < 0.3:
            return f"({self.step()})"
        left, right = self.process(depth - 1), self.process(depth - 1)
        return self.pick(
            f"({left} ; {right})",
            f"({left} ; {right})",
            f"({left} || {right})",
            f"({left} interrupt ({self.event()} ; {right}))",
            f"(({self.event()} ; {left}) [] ({self.event()} ; {right}))",
            f"if {self.condition()} {{ {left} }} else {{ {right} }}",
        )

    def goal(self, i):
        lines = [f"desire G{i} {self.pick('', f'while {self.condition()}')} priority {i}"]
        extras = self.pick("", "uses r") + self.pick("", "", " retry 1 after 1s")
        lines.append(f"intend P{i} for G{i} when {self.pick('true', self.condition())} {extras}")
        for rule in (f"achieved G{i} when", f"impossible G{i} when", f"suspend G{i} while"):
            if self.random.random() < (0.4 if rule.startswith("a") else 0.2):
                reason = "" if rule.startswith("a") else 'because "so"'
                lines.append(f"{rule} {self.condition()} {reason}")
        loop = self.pick("", "", f"; P{i}", f"; {self.event()} ; P{i}")
        kind = self.pick("exit", "abort", "suspend")
        handler = self.pick("", f"on {kind} := {self.pick('forget x', 'wait 1s ; forget y')}")
        return [*lines, f"plan P{i} {{ body := {self.process(2)} {loop} {handler} }}"]

    def agent(self):
        head = HEAD.format(
            expires=self.pick("", "expires 2s"),
            stale=self.pick("", "expires 3s"),
            queued=self.pick("", "in 0..4", "expires 1s"),
            timeout=self.pick("", "timeout 2s"),
            heat=self.pick(*HEATS),
        )
        lines = [
            f"commit {self.pick('blind', 'single_minded', 'open_minded')}",
            f"reconsider {self.pick('on change', 'on change', 'on change', 'bold', 'every 2')}",
            f'never {self.pick("x", "y")} and {self.condition()} because "bad"',
        ]
        for i in range(self.pick(1, 2, 2)):
            lines += self.goal(i)
        if any("achieve Sub" in line for line in lines):
            lines.append(f"intend Help for Sub when true {self.pick('', 'uses r')}")
            lines.append(f"plan Help := {self.event()}")
        return "agent Random {" + head + "".join(f"  {line}\n" for line in lines) + "}\n"
