"""Small random agents with outputs, keys, resources and calls, written to be nearly right."""

FIRST = '"n1"'


class PlantGenerator:
    def __init__(self, random):
        self.random = random

    def pick(self, *options):
        return self.random.choice(options)

    def condition(self, key):
        plain = ("a", "hot", "x", f"on({key})", "held 1s a", "sent p(true)", f"sent v({key}, true)")
        return self.pick("", "", "not ") + self.pick(*plain, "called f(_)", "running P0")

    def write(self, key):
        value = self.pick("true", "true", "false")
        return self.pick(
            f"{value} -> p",
            f"{value} -> v({key})",
            f"{value} -> v({key}) ; {value} -> p",
            self.pick("believe x", "forget x"),
        )

    def body(self, key):
        guard, wait = self.pick("a", "not hot", f"on({key})"), self.pick("wait 1s", "_ <- go")
        lapse = guard.removeprefix("not ") if "not" in guard else f"not {guard}"
        first, last = self.write(key), self.write(key)
        undo = first.replace("true", "false").replace("believe", "forget")
        return self.pick(
            f"await {guard} ; {first} ; await {lapse} ; {undo}",
            f"await {guard} ; {first} ; ({wait} [] await {lapse}) ; {undo}",
            f"{first} ; {wait} ; {last}",
            f"{first} ; STOP",
            f"if {self.condition(key)} {{ {first} }} ; {wait}",
            f"(every 1s {{ {first} }}) interrupt (await {lapse} ; {undo})",
            f"{first} ; do f({key}) ; {undo}",
            f"{first} ; achieve Sub ; {undo}",
            f"({first} ; {wait}) || ({wait} ; {last})",
        )

    def goal(self, i):
        keyed = i and self.random.random() < 0.5
        key, args, params = ("k", "(k)", "(k: String)") if keyed else (FIRST, "", "")
        wanted = "while on(k)" if keyed else self.pick("", f"while {self.condition(key)}")
        holding = self.pick("uses", "uses", "uses", "keeps")
        uses = self.pick("", *(f"{holding} {r}" for r in ("p", f"v({key})", f"v({key}), p")))
        lines = [
            f"desire G{i}{params} {wanted} priority {self.pick(0, i, 1)}",
            f"intend P{i}{args} for G{i}{args} when true {uses}",
        ]
        for rule in ("suspend {} while", "impossible {} when"):
            if self.random.random() < 0.4:
                lines.append(f'{rule.format(f"G{i}{args}")} {self.condition(key)} because "so"')
        kind = self.pick("exit", "abort", "suspend", "resume")
        step = self.pick("", "", "", "wait 1s ; ") + self.write(key)
        handler = self.pick("", f"on {kind} := {step}")
        again = self.pick("", f"; wait 1s ; P{i}{args}")
        return [*lines, f"plan P{i}{params} {{ body := ({self.body(key)}) {again} {handler} }}"]

    def agent(self):
        restore = self.pick("", "restore")
        acts = self.pick("sent p(true)", "sent v(k, true)", "x", "sent d(true)", "called f(k)")
        key = "k" if "(k" in acts else FIRST
        lines = [
            "belief a  belief x  belief on(k: String)  belief t(latest c: Float in 0..9)",
            "sensed a, on, t  input go: Bool  law hot = t(c) and c > 5 => hot",
            f"output p: Bool safe false {restore}  output v(k: String): Bool safe false {restore}",
            f"output d: Bool safe false  drive d = true while {self.condition(FIRST)}",
            f"action f(k: String) requires {self.pick('true', 'not called f(k)', 'on(k)', 'x')}",
            self.pick("", "", "gives x", "needs approval"),
            f"commit {self.pick('blind', 'single_minded', 'open_minded')}",
            self.pick("", "", "", "reconsider bold"),
            f'never {acts} and {self.condition(key)} because "one"',
            self.pick("", f'never sent p(true) and {self.condition(FIRST)} because "two"'),
        ]
        for i in range(self.pick(1, 2, 2)):
            lines += self.goal(i)
        if any("achieve Sub" in line for line in lines):
            lines.append(f"intend Help for Sub when true {self.pick('', 'uses p')}")
            lines.append(f"plan Help := {self.pick('true', 'false')} -> p ; wait 1s")
        return "agent Plant {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"
