"""The functions on numbers and strings."""

import math
import random
import sys
from decimal import Context, Decimal
from fractions import Fraction

import pytest

from lang.library import numbers, strings
from lang.library.table import LIBRARY
from lang.values import MAX_TEXT, Fault
from tests.core.driver import Driver, agent, main
from tests.lang.helpers import assert_only, plan


def result(expression):
    """As a plan works it out: the value's text, or the reason that it has none."""
    driver = main(f"plan Main := try {{ text({expression}) -> say }} else why {{ why -> say }}")
    driver.step()
    return driver.said[0]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("sqrt(2)", "1.4142135623730951"),
        ("exp(1)", "2.718281828459045"),
        ("exp(-1e300)", "0.0"),
        ("exp(-745)", "5.0e-324"),
        ("log(1)", "0.0"),
        ("pow(2, 10)", "1024.0"),
        ("pow(-2, 3)", "-8.0"),
        ("pow(-1, 1e300)", "1.0"),
        ("pow(-1e-300, 3)", "0.0"),
        ("pow(0.5, 1e308)", "0.0"),
        ("pow(0, 0)", "1.0"),
        ("pow(27, 1 / 3)", "3.0"),
        ("sin(1e22)", "-0.8522008497671888"),
        ("sin(0)", "0.0"),
        ("cos(3.141592653589793)", "-1.0"),
        ("floor(-2.5)", "-3"),
        ("ceil(-0.5)", "0"),
        ("floor(9007199254740993)", "9007199254740993"),
        ("clamp(12, 0, 10)", "10"),
        ("clamp(-3, 0, 2.5)", "0.0"),
        ('upper("größe é ƛ")', "GRÖSSE É ƛ"),
        ('trim("\\ufeff\\u00a0 a b\\r\\n")', "a b"),
        ('starts_with("abc", "ab") and not ends_with("abc", "ab")', "true"),
        ('replace("aaa", "aa", "b")', "ba"),
        ('matches("#W1234567", "#W\\\\d{7}")', "true"),
        ('matches("ab", "a|ab") and not matches("ab\\n", "ab") and not matches("xa", "a")', "true"),
        ('matches("é😀", ".{1,2}") and matches("é", "\\\\p{{L}}")', "true"),
        ('split("a,,b", ",")', '["a", "", "b"]'),
        ('split("", ", ")', '[""]'),
        ('split("a", "")', "split cannot look for an empty string"),
        ('number(" -1.5e2\\n") ?? 0', "-150.0"),
        ('number("-0") ?? 1', "0.0"),
        ('list(s | s in ["x", "", "nan", "1e999", "1_0", "٣", "1,5"] and number(s) != none)', "[]"),
        ('sum(number(s) ?? 0 | s in split("1 x 2.5", " "))', "3.5"),
        ("sqrt(-1)", "sqrt(-1.0) has no value: the number is negative"),
        ("log(0)", "log(0.0) has no value: the number is not above zero"),
        ("pow(-8, 0.5)", "pow(-8.0, 0.5) has no value: a negative number has only whole powers"),
        ("pow(0, -1)", "division by zero"),
        ("pow(2, 1e308)", "overflow: the result does not fit in a Float"),
        ("exp(710)", "overflow: the result does not fit in a Float"),
        ("floor(1e19)", "overflow: the result does not fit in an Int"),
        ("clamp(1, 3, 2)", "clamp has no value: its low end 3 is above 2"),
        ('replace("a", "", "b")', "replace cannot look for an empty string"),
    ],
)
def test_results(expression, expected):
    assert result(expression) == expected


def test_results_are_the_nearest_floats_by_decimal_arithmetic():
    draw, exact = random.Random(1), Context(prec=70)
    for _ in range(300):
        x, y = draw.uniform(-745, 709), math.ldexp(draw.random(), draw.randint(-1000, 1000))
        assert numbers.exp(x) == float(exact.exp(Decimal(x)))
        assert numbers.log(y) == float(exact.ln(Decimal(y)))
        x, y = draw.uniform(0, 50), draw.uniform(-50, 50)
        assert numbers.power(x, y) == float(exact.power(Decimal(x), Decimal(y)))


def test_sines_are_the_nearest_floats_by_their_series():
    draw = random.Random(2)
    for _ in range(20):
        x = draw.uniform(-7, 7)
        terms = [(-1) ** (n // 2) * Fraction(x) ** n / math.factorial(n) for n in range(80)]
        assert (numbers.cos(x), numbers.sin(x)) == (float(sum(terms[::2])), float(sum(terms[1::2])))


def test_a_power_half_way_between_floats_goes_to_the_even_one():
    for root in range(210_001, 210_101, 2):
        assert numbers.power(float(root**2), 1.5) == float(root**3)


def test_capitals_are_the_same_on_every_python():
    changed = [c for c in map(chr, range(sys.maxunicode // 8)) if c.upper() != c]
    assert sum(strings.upper(c) != c for c in changed) == 833


def test_a_string_past_the_limit_is_refused_before_it_is_made():
    with pytest.raises(Fault, match="at most 4,000,000"):
        strings.replace("a" * MAX_TEXT, "a", "b" * MAX_TEXT)
    driver = main("input s: String  plan Main := x <- s ; upper(x) -> say")
    assert "at most 4,000,000" in driver.send("s", "ß" * (MAX_TEXT // 2 + 1))[-2]


@pytest.mark.parametrize("size", [400_000, MAX_TEXT])
def test_a_list_past_the_limit_fails_the_plan(size):
    driver = main('input s: String  plan Main := x <- s ; log length(split(x, ","))')
    driver.send("s", "," * size)
    assert "at most 1,000,000 bytes" in driver.texts("fail")[0]


def test_a_pattern_that_makes_backtracking_explode_is_matched():
    driver = main('input s: String  plan Main := x <- s ; text(matches(x, "(a+)+b")) -> say')
    driver.send("s", "a" * 1_000_000)
    assert driver.said == ["false"]


def test_in_a_rule_an_error_makes_one_solution_false_unless_it_is_guarded():
    driver = agent("""belief n(x: Float)
        law bare = n(x) => root(sqrt(x))
        law guarded = y = log(x) and n(x) and x > 0 => logarithm(y)""")
    driver.sense(("n", 1.0), ("n", -1.0))
    assert driver.run.query("root(r) and logarithm(l)") == [{"r": 1.0, "l": 0.0}]
    assert len(driver.texts("error")) == 1
    driver.retract(("n", 1.0))
    assert not driver.run.holds("root(_) or logarithm(_)")


def test_constants_and_parameters_may_be_worked_out_and_be_patterns():
    driver = Driver("""const most = ceil(sqrt(10))
        agent A(letters: String) { belief id(s: String)  fact id("ab"), id("abcde"), id("12")
          law good = id(s) and matches(s, letters) and length(s) <= most => good(s) }
        system S { a = A("[a-z]+") }""")
    assert driver.run.query("good(s)") == [{"s": "ab"}]


@pytest.mark.parametrize(
    ("process", "words"),
    [
        ("let x = «pow(2)»", "it is `pow(x, y)`"),
        ('let x = sqrt(«"4"»)', "`x` of `sqrt` must be a Float"),
        ("let x = floor(«true»)", "must be a number"),
        ('let x = sqrt(«number("4")»)', "none"),
        ("let x = «sqr»(4)", "did you mean `sqrt`"),
        ('let x = matches("a", «"a("»)', "missing )"),
        ('let x = matches("a", «"(?=a)a"»)', "look ahead"),
        ('let x = matches("a", «"(a)\\\\1"»)', "refer back"),
        ('let x = matches("a", «"\\\\pL{100}"»)', "limit of 10,000 steps"),
        ('let p = "a" ; let x = matches("a", «p»)', "known before the run"),
    ],
)
def test_errors(process, words):
    assert_only("error", plan(process), words)


def test_a_constant_with_no_value_is_an_error():
    assert_only("error", plan("SKIP", "const c = «log(0)»"), "not above zero")


WORDS = [*LIBRARY, "intending", "running", "all", "member"]


@pytest.mark.parametrize("word", WORDS)
@pytest.mark.parametrize(
    "program",
    [
        'belief W(n: Int) fact W(4) plan Main := if W(n) and W(4) { "{n}" -> say }',
        'belief W plan Main := believe W ; await W ; if W and not (not W) { "4" -> say }',
        'belief b(n: Int) fact b(4) law W = b(W) => W(W) plan Main := for W(W) { "{W}" -> say }',
        'belief W(n: Int) output o: Bool plan Main := W(4) -> o ; W (3) and true -> o ; "4" -> say',
        'const W = 4 output o: Int plan Main := W -> o ; W - 1 -> o ; "{W}" -> say',
        'channel W: Int plan Main := 4 -> W || { W <- W ; "{W}" -> say }',
        'plan Main := P(3) plan P(W: Int) := let W = W + 1 ; match W { when 4 => "4" -> say }',
        'fn W(a: Int, b: Int): Int = a + b plan Main := let x = W(1, 3) ; "{x}" -> say',
        'action W(n: Int) plan Main := do W(1) || "4" -> say',
        'plan Main := try { fail "4" } else W { W -> say }',
        'belief W desire H while W intend Main for H when W uses W plan Main := "4" -> say',
        'plan Main := C plan C := "4" -> say',
    ],
)
def test_a_programs_own_names_win(word, program):
    driver = main(program.replace("W", word).replace("C", word.title()))
    driver.step()
    assert driver.said[-1] == "4"
