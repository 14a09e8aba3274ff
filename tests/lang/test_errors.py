"""Each mistake gives exactly one error, at its place, with words that help."""

import pytest

from tests.lang.helpers import agent, assert_only, errors, plan

GOAL = "desire G intend P for G when true plan P := SKIP "
JUDGE = 'theory T { def idea(n: Int) law l = idea(n) and n < 0 => gap("idea", "negative") }'


def prompt(clauses, theory=JUDGE):
    return agent(f"belief idea(n: Int) prompt Q(day: String) {{ {clauses} }}", theory)


def judged(theory):
    return prompt('text "t" answer idea judged by T', f"theory T {{ def idea(n: Int) {theory} }}")


def system(steps):
    return f"""agent S(id: String) {{ belief busy(who: String, n: Int) law l = busy(_, _) => full
      commit blind desire G intend P for G when true plan P := {steps} }}
    system Line {{ north = S("n") south = S("s") }}"""


SYNTAX = [
    (agent("«beleif» door"), "did you mean `belief`?"),
    (agent("belief «Door»"), "start in lower case: `door`"),
    (agent("desire «filled»"), "Capitalised: `Filled`"),
    (agent("belief «not»"), "`not` is a reserved word"),
    (agent("belief b(«if»: Int)"), "`if` is a reserved word"),
    (agent("plan «STOP» := SKIP"), "`STOP` is a reserved word"),
    (plan("«true» <- parts"), "`true` is a reserved word"),
    (agent("belief b(x: «int»)"), "expected a type"),
    (agent("belief b(x «Int»)"), "the form is `belief level("),
    (agent("law l = hot«,» hot => x"), "joined by `and`"),
    (agent("law l = level(_, m) and m «==» 2 => x"), "equality is `=`"),
    (agent("«#» note"), "a comment starts with `--`"),
    (agent("«//» note"), "a comment starts with `--`"),
    (agent("fact valve(«'open'»)"), "double quotes"),
    (agent("fact valve(«“open”»)"), "double quotes"),
    (agent('fact valve(«"open)'), "never closed"),
    (agent("belief a«\x07»"), "U+0007"),
    (plan("believe hot «believe» hot"), "put `;` between"),
    (plan("believe hot\n «x» <- parts"), "put `;` between"),
    (plan("«beleive» hot"), "did you mean `believe`?"),
    (plan("if hot «then» SKIP"), "the form is `if condition {"),
    (plan("while «hot» { SKIP }"), "loops by calling itself"),
    (plan("x = 1 «;» SKIP"), "`let name = value`"),
    (plan("v, «3» <- ask Q"), "expected `_` or a lower_case name"),
    ("«PK»\0\0", "binary data"),
    (plan("wait 5 «s»"), "a duration has no space: `5s`"),
    (plan("wait «5sec»"), "unknown unit `sec`"),
    (plan("beep «;» SKIP"), "`do` or `believe`"),
    (plan('fail "a «\\q»"'), "unknown escape"),
    (plan('fail "«{»1 + 2}"'), "write `{{` for a brace"),
    (plan('fail "«\\ud800»"'), "surrogate"),
    (plan("let x = «9223372036854775808»"), "64 bits"),
    (plan("let x = «1e999»"), "too large"),
    ("agent A «{»\n belief a\n", "never closed"),
    ("agent A { }\n«}»", "closes nothing"),
]

NAMES = [
    (plan("believe «hott»"), "did you mean `hot`?"),
    (plan("believe «beep»"), "is an action, not a belief"),
    (plan("do «hot»"), "is a belief, not an action"),
    (plan("«Missing»"), "unknown plan `Missing`"),
    (plan("«G»"), "is a goal, not a plan"),
    (plan("x <- «part»"), "did you mean `parts`?"),
    (plan("v <- ask «Q»"), "unknown prompt"),
    (plan("let x = «cbrt»(2)"), "unknown function"),
    (plan("if «parts» > 1 { SKIP }"), "x <- parts"),
    (agent(GOAL + "achieved «H» when hot"), "unknown goal `H`"),
    (plan("achieve «Nowhere»"), "unknown goal `Nowhere`"),
    (agent(GOAL + "commit blind to «H»"), "unknown goal `H`"),
    (agent("desire G reachable by [«Nope»]"), "unknown plan"),
    (agent("attention N initially when hot attend «Storm»"), "unknown focus"),
    (agent("belief b(x: «Double»)"), "write `Float`"),
    (agent("law l = hot from «sensr» => x"), "did you mean `sensor`?"),
    (agent("reconsider «often»"), "unknown policy"),
    (agent("budget «dollars» 4"), "unknown budget"),
    (agent("sensed hot, «cold»"), "unknown belief"),
    (agent("plan P { body := SKIP on «failure» := SKIP }"), "unknown handler"),
    ("agent A { commit «singleminded» }", "did you mean `single_minded`?"),
    ("agent A : «T» { }", "unknown theory or agent"),
    ("plan P : «Nobody» := SKIP", "unknown agent"),
    (plan("Free", outside="plan Free := believe «hot»"), "has only its parameters"),
    (agent("belief «hot»"), "declared twice"),
    (agent("output «parts»: Int"), "declared twice"),
    (agent(GOAL + "plan «P» := SKIP"), "declared twice"),
    (agent("belief b(x: Int, «x»: Int)"), "declared twice"),
    (agent("«commit» blind"), "declared twice"),
    ("agent A { } theory «A» { }", "declared twice"),
    ("const «a» = b const b = a", "defined by itself"),
    ("agent A : «A» { }", "takes itself in"),
]

TYPES = [
    (plan('believe «level("a")»'), "takes 2 arguments, but has 1"),
    (agent("law l = «level» => x"), "takes 2 arguments, but has none"),
    (agent("law a = hot => x(1) law b = hot => «x(1, 2)»"), "takes 1 argument"),
    (plan('believe stock("a", «1.5»)'), "round"),
    (plan("believe level(«1», 2)"), "must be a String, but this is an Int"),
    (plan("«150» -> burner"), "must be Float in 0..100, not 150.0"),
    (plan('believe valve(«"opne"»)'), 'did you mean `"open"`?'),
    (plan('let x = «"a"» + 1'), "needs a number"),
    (plan('if «1 = "a"» { SKIP }'), "cannot compare"),
    (plan("if «true < false» { SKIP }"), "cannot compare Bools"),
    (plan("if «1 + 1» { SKIP }"), "must be a Bool"),
    (plan('wait «"soon"»'), "must be a Float"),
    (plan("wait «-1s»"), "negative"),
    (plan("fail «3»"), "must be a String"),
    (plan("«x <- do beep»"), "gives no result"),
    (plan('match 1 { when «"a"» => SKIP }'), "cannot compare"),
    (plan("let x = «abs(1, 2)»"), "takes 1 argument"),
    (plan("let x = sum(«t» | level(t, _))"), "needs a number"),
    (plan("Q(«burner»)", "plan Q(c: chan Int) := 1 -> c"), "carries Float"),
    (plan("Q(«3»)", "plan Q(c: chan Int) := 1 -> c"), "a channel is needed"),
    (agent("belief b(c: «chan» Int)"), "only a plan's parameter"),
    (agent("action a(«latest» x: Int)"), "only a belief's column"),
    (agent("belief b(x: «Int» in 9..0)"), "empty"),
    (agent("output o: Int in 0..9 safe «10»"), "must be Int in 0..9"),
    (agent('fact level("a", «"low"»)'), "must be a Float"),
    (agent('fact level("a", 1), «level("a", 2)»'), "cannot both hold"),
    (agent("belief b expires «0s»"), "between a microsecond"),
    (agent("const c = «1 / 0»"), "division by zero"),
    (agent("const c = «count(t | level(t, _))»"), "known before the run"),
    (agent('law a = hot => x(1) law b = hot => x(«"a"»)'), "must be an Int"),
    (agent("law a = level(x, _) and stock(_, «x») => y"), "must be an Int"),
    (agent("law a = (level(x, _) or stock(_, «x»)) => y(x)"), "on another side"),
    (agent("law a = x(n) => «x(n)»"), "cannot be inferred"),
    (agent("trust sensor «1.5»"), "Float in 0..1"),
    (agent("trust model «1»"), "below 1"),
    (agent("choose softmax «0»"), "above 0"),
    (agent("reconsider every «0»"), "at least 1"),
    (
        agent("«belief b(x: String)»", "theory T { def b(x: Int) }").replace("A {", "A : T {"),
        "other columns",
    ),
]

VARIABLES = [
    (agent("law l = hot => x(«y»)"), "unbound variable `y`"),
    (agent("law l = «m» > 2 => x"), "unbound variable `m`"),
    (agent("law l = not level(t, _) => x(«t»)"), "under `not`"),
    (agent("law l = level(t, _) or hot => x(«t»)"), "only some sides"),
    (agent("law l = n = count(t | level(t, _)) => x(n, «t»)"), "only inside the `count`"),
    (agent("law l = «x» = x + 1 => y(x)"), "unbound variable `x`"),
    (agent("law l = hot => x(«_»)"), "`_` has no value"),
    (agent("law l = level(_, m) and m > «now» => x"), "`now` cannot be used in a rule"),
    (agent("desire G(«t»: String) while hot"), "must bind each parameter"),
    (agent(GOAL + 'impossible G when hot because "tank {«t»}"'), "unbound variable `t`"),
    (
        agent('refute valve(v) when v != "open" because "r" law l = refuted «valve(x)» => y(x)'),
        "cannot list",
    ),
    (plan("await «now» > 5"), "cannot be used in an `await`"),
    (plan('if level("a", m) { SKIP } ; «m» -> burner'), "ended with its sequence"),
    (plan("(x <- parts ; SKIP) ; «x» -> belt"), "ended with its sequence"),
    (plan("x <- parts || «x» -> belt"), "unbound variable `x`"),
    (plan("forget level(«t», _)"), "unbound variable `t`"),
    (agent("plan P { body := x <- parts on exit := «x» -> belt }"), "unbound variable `x`"),
]

TRAPS = [
    (agent("law l = hot and not «x» => x"), "depends on itself through negation"),
    (agent("law a = not «y» => x law b = x => y"), "x <- y <- x"),
    (agent("fact n(1) law l = k = count(x | «n(x)») => n(k)"), "through the aggregate"),
    (agent("law l = hot or held 1s «x» => x"), "through `held`"),
    (agent('refute valve("open") when «valve("shut")» because "r"'), "from sensor"),
    (agent("law l = held 5s level(t, «m») and m > 2 => x(t)"), "derive the condition"),
    (agent("law l = held 5s («hot and hot») => x"), "takes one atom"),
    (agent("attention N initially «law» l = attending N => x"), "in a law"),
    (agent("attention N initially «when» attending N attend N"), "in an `attend` rule"),
    (agent("«attention» N"), "no focus is the initial one"),
    (agent("desire G while «proposed»"), "only be in the condition of an `intend`"),
    (plan('await level("a", m) ; await level("a", «m»)'), "old value to come back"),
    (plan("STOP interrupt «believe» hot"), "must begin with a receive"),
    (plan("wait 1s [] «1» -> belt"), "must begin with a receive"),
    (plan("wait 1s [] «Q»", "plan Q := R plan R := believe hot ; wait 1s"), "make `Q` begin"),
    (plan("wait 1s [] «P»"), "must begin with a receive"),
    (plan("wait 1s [] «STOP» interrupt wait 2s"), "must begin with a receive"),
    (plan("«1» -> parts"), "is an input"),
    (plan("«x» <- burner"), "is an output"),
    (
        plan("«Q(parts)»", "plan Q(c: chan Int) := R(c) plan R(d: chan Int) := 1 -> d"),
        "`Q` would send",
    ),
    (plan("believe «x»", "law l = hot => x"), "only derived"),
    (agent("law l = hot => x law m = «x» from sensor => y"), "only derived"),
    ("agent «A» { desire G intend P for G when true plan P := SKIP }", "has no `commit`"),
    (agent(GOAL + "«impossible» G when hot"), "has no `because`"),
    (agent(GOAL + "«suspend» G while hot"), "has no `because`"),
    (agent("«never» hot"), "has no `because`"),
    (agent('«refute» hot when valve("open")'), "has no `because`"),
]

NEVER_IGNORED = [
    (agent("belief b «priority» 3"), "cannot have `priority`"),
    (agent("input i: Int «safe» 0"), "cannot have `safe`"),
    (agent("desire G priority 1 «priority» 2"), "given twice"),
    (agent(GOAL + 'achieved G when hot «because» "r"'), "cannot have `because`"),
    (agent(GOAL + "intend P for G when hot «after» 1s"), "needs `retry`"),
    (agent("action a «within» 1h"), "limits an approval"),
    (agent("«choose» best 3"), "not a way to choose"),
    (agent("accept hot from «sensor»"), "needs no accepting"),
    (agent("sensed «level(_, _)»"), "takes only names"),
    (agent("plan «P» { on exit := SKIP }"), "has no body"),
    (agent("plan P { body := SKIP on exit := SKIP on «exit» := STOP }"), "two `on exit`"),
    (plan("match 1 { other => SKIP «when» 1 => SKIP }"), "after `other`"),
    ("«belief» a", "cannot be outside a block"),
    ("theory T { «desire» G }", "a theory cannot hold"),
    ('agent A { «import» "x" }', "cannot be inside"),
    ("agent B2 { } agent A { plan P «:» B2 := SKIP }", "but names `B2`"),
]

PROMPTS = [
    (agent('belief idea «prompt» Q { text "t" answer idea }'), "has no `judged by`"),
    (prompt('text "t" answer idea judged by «U»'), "unknown theory"),
    (prompt('text "{«dya»}" answer idea judged by T'), "unbound variable"),
    (prompt('text "t" answer idea, «idea» judged by T'), "declared twice"),
    (prompt('text "t" given level(«t», _) answer idea judged by T'), "`_` for any value"),
    (prompt('text "t" answer idea judged by T attempts «0»'), "at least 1"),
    (prompt('text "t" answer idea judged by T «steps» 3'), "limits the use of tools"),
    (prompt('text "t" answer idea judged by T tools «hot»'), "not an action"),
    (prompt('text "t" answer idea judged by T proposes «Nope»'), "unknown plan"),
    (
        judged('def hot law l = hot => gap("idea", "r")').replace("by T", "by «T"),
        "nothing supplies",
    ),
    (judged('law l = «held» 1s idea(_) => gap("idea", "r")'), "sees only facts"),
    (judged('law l = idea(n) => gap("idea", «n»)'), "must be a String"),
    (judged('law l = subject(«3») => gap("idea", "r")'), "must be a String"),
    (judged('«never» idea(1) because "r"'), "has no effect"),
    (
        prompt('text "t" answer idea judged by T', "theory T { «def» idea(n: String) }"),
        "other columns",
    ),
]

SYSTEMS = [
    (system("tell «east» busy(id, 1)"), "the members are north and south"),
    (system('tell «"east"» busy(id, 1)'), "unknown member"),
    (system("tell south «bussy»(id, 1)"), "did you mean `busy`?"),
    (system("tell south «full»"), "is not a belief of `south`"),
    (system('let w = "south" ; tell w busy(id, «"x"»)'), "must be an Int"),
    (system("SKIP").replace('S("s")', "S(«1»)"), "must be a String"),
    (system("SKIP").replace('S("s")', "«S»"), "takes 1 argument"),
    (system("SKIP").replace("south =", "«north» ="), "declared twice"),
    ("system «Line» { }", "has no members"),
    (plan("«tell» other hot"), "member of a `system`"),
]

CASES = SYNTAX + NAMES + TYPES + VARIABLES + TRAPS + NEVER_IGNORED + PROMPTS + SYSTEMS


@pytest.mark.parametrize(("marked", "words"), CASES, ids=[words for _, words in CASES])
def test_one_error_at_the_mark(marked, words):
    assert_only("error", marked, words)


def test_all_errors_come_at_once_and_in_order():
    found = errors("""agent A {
      belief a(x Int)
      belief b
      law l = a(1) and c => d
      desire G while b and )
      plan P { body := wait ; SKIP
               on exit := SKIP }
      plan Q := believe b(1)
    }""")
    assert [error.span.line for error in found] == [2, 4, 5, 6, 8]


def test_an_error_shows_its_line_a_caret_and_a_suggestion():
    (error,) = errors("agent A {\n\tbelief door\n\tlaw l = dor => open\n}")
    assert error.render() == (
        "<text>:3:10: error: unknown belief `dor`\n"
        "   law l = dor => open\n"
        "           ^^^\n"
        "  help: did you mean `door`?"
    )


def test_a_diagnostic_cannot_steer_a_terminal_or_flood_it():
    (error,) = errors('const a = "' + "x" * 5000 + '\x1b[2J" + 1')
    (late,) = errors("const a = " + "1 + " * 2000 + 'oops + length("\x1b[2J")')
    for text in (error.render(), late.render()):
        assert "\x1b" not in text
        assert len(text) < 600
    _, line, carets, _ = late.render().split("\n")
    assert line[carets.index("^") :].startswith("oops")
