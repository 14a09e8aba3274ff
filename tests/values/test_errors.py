"""What the checker says of structured values. `«…»` marks the place."""

import contextlib
import random
import re

import pytest

import bdi
from lang.diagnostics import ProgramError
from tests.lang.helpers import agent, assert_only, plan
from tests.values.shop import SHOP, order

ITEM = 'record Item { price: Float, note: String?, state: "new" | "old" }'
CARRY = "belief item(i: Item) belief tags(xs: [String]) belief maybe(n: Int?)"


def step(process, declarations=""):
    return plan(f"await item(i) and tags(xs) and maybe(n) ; {process}", CARRY + declarations, ITEM)


def nested(count):
    records = [f"record R{n + 1} {{ inner: R{n} }}" for n in range(count - 2)]
    return "\n".join(["record R0 { n: Int }", *records, f"record «Top» {{ inner: R{count - 2} }}"])


@pytest.mark.parametrize(
    ("marked", "words"),
    [
        (step("i.«prise» -> burner"), "`Item` has no field `prise` / did you mean `price`?"),
        (step('let s = "{i.«prise»}"'), "did you mean `price`?"),
        (
            step("«n» + 1 -> belt"),
            "may be `none` / test it first with `!= none`, or give a default",
        ),
        (step("«n» -> belt"), "must be an Int, but this may be `none`"),
        (step("length(«i.note») -> belt"), "may be `none`"),
        (step("if «n > 1» { SKIP }"), "`>` cannot compare what may be `none`"),
        (step("if n != none or hot { «n» -> belt }"), "may be `none`"),
        (step("if n != none { let n = i.note ; length(«n») -> belt }"), "may be `none`"),
        (step("«none» -> belt"), "but this is `none`"),
        (step('let j = «Item(state = "new")»'), "lacks the field `price`"),
        (step('let j = i with (state = «"nwe"»)'), 'did you mean `"new"`?'),
        (step("let j = Item(«2», 3)"), "each field is given by its name"),
        (step('believe item(«{"price": 2}»)'), "a record is written `Item(field = value, …)`"),
        (step('let ys = [1, «"a"»]'), "the elements of a list must have one type"),
        (step('let y = xs[«"a"»]'), "an index must be an Int"),
        (step("let y = «xs».size"), "`.size` needs a record, but this is a [String]"),
        (step("if «1 in xs» { SKIP }"), "cannot look for an Int in a [String]"),
        (step("for x in «i» { SKIP }"), "`in` needs a list or a map"),
        (step("for (x, «x») in xs { SKIP }"), "one new name is given twice"),
        (step('let y = if hot then 1 else «"a"»'), "`then` and `else` must have one type"),
        (step('let m = {"a": 1, «"a"»: 2}'), "is given twice"),
        (agent("", "record «A1» { next: A1? }"), "records may nest but not recur"),
        (agent("fn «f»(x: Int): Int = f(x)"), "a function does not recur"),
        (agent("fn f(x: String) = «stock»(x, 1)"), "a function reads no beliefs"),
        (agent("fn f(x: Int): String = «x»"), "the result of `f` must be a String"),
        (agent("belief m(x: {«Int»: Int})"), "the keys of a map are Strings"),
        (agent("", nested(33)), "deeper than the limit of 32 levels"),
    ],
    ids=lambda each: "" if "«" in each else each,
)
def test_one_error_at_the_mark(marked, words):
    assert_only("error", marked, words)


def test_a_word_that_a_field_cannot_be_is_a_warning():
    assert_only("warning", step('if i.state = «"nwe"» { SKIP }'), "`state` is never")


def test_a_type_cannot_grow_without_end():
    with pytest.raises(ProgramError, match=r"limit of 32 levels|must be"):
        bdi.loads(agent("law true => deep([])  law deep(x) => deep([x])"))


@pytest.mark.parametrize(
    "passing",
    [
        "for said(xs) and x in xs { believe payee(x) }",
        "for said(xs) { for (_, x) in xs { believe payee(x) } }",
        'await said(xs) ; let m = {"a": Box(name = xs[0])} ; believe payee(m["a"].name)',
        'await said(xs) ; believe payee((Box(name = "") with (name = first(xs))).name)',
        'let all = list(x | said(xs) and x in xs) ; believe payee(join(all + ["a"], ""))',
    ],
)
def test_a_models_text_inside_a_value_is_still_a_models_text(passing):
    marked = plan(
        f'ask Say ; {passing} ; do pay("a")',
        """belief said(xs: [String]) belief payee(name: String)
        action pay(to: String) requires «payee»(to)
        prompt Say { text "?" answer said judged by Any }""",
        """theory Any { def said(xs: [String]) } record Box { name: String }
        fn first(xs: [String]) = xs[0]""",
    )
    assert_only("error", marked, "which a model can influence")


def test_no_small_change_to_a_program_crashes_the_checker_or_the_run():
    tokens, rng, ran = re.findall(r'"[^"]*"|\w+|[-<>=!:|?]+|\S', SHOP), random.Random(0), 0
    for _ in range(120):
        changed = tokens[:]
        place = rng.randrange(len(tokens))
        changed[place : place + rng.randint(0, 1)] = rng.choices(
            [*tokens, "none"], k=rng.randint(0, 1)
        )
        with contextlib.suppress(ProgramError, bdi.InputError):
            program = bdi.loads(" ".join(changed).replace(" . ", "."))
            running = program.start(
                actions={"fetch": lambda *_: order(), "refund": lambda *_: None}
            )
            running.step(send=[("wanted", ["a"])])
            ran += 1
    assert ran > 10
