"""The lexer and the TextMate grammar are two spellings of one set of rules."""

import json
import re
from pathlib import Path

import pytest
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Comment, Error, Keyword, Name, Number, Operator, String

from lang.formatting import format_text
from lang.highlight import BdiLexer
from lang.syntax.table import table
from tests.cli.shell import bdi
from tests.editors.test_formatting import EVERYTHING, EXAMPLES

SAMPLE = 'belief text(in: Int) plan Größe ≔ await held 1.5min x<-1 ; "a\\n{v} -- b" → steps(1) -- c'
FAMILIES = {
    "comment": (Comment,),
    "string": (String,),
    "constant.character": (String.Escape,),
    "variable.other.interpolated": (String.Interpol,),
    "constant.numeric": (Number,),
    "constant.language": (Keyword.Constant,),
    "keyword": (Keyword, Operator),
    "support": (Keyword.Type, Name.Builtin),
    "entity.name.type": (Name.Class,),
    "entity.name.function": (Name.Function,),
    "variable": (Name,),
}


@pytest.fixture(scope="module")
def grammar():
    folder = Path(bdi("lsp", "--textmate").out.strip())
    (entry,) = json.loads((folder / "package.json").read_text())["contributes"]["grammars"]
    return json.loads((folder / entry["path"]).read_text(encoding="utf-8"))


def test_pygments_finds_the_lexer():
    assert type(get_lexer_by_name("bdi")) is type(get_lexer_for_filename("a.bdi")) is BdiLexer


def test_a_keyword_used_as_a_name_is_a_name():
    tokens = {text: token for token, text in BdiLexer().get_tokens(SAMPLE)}
    assert tokens["belief"] is tokens["await"] is tokens["held"] is Keyword
    assert (tokens["text"], tokens["in"], tokens["steps"]) == (Name.Function, Name, Name.Function)
    assert (tokens["Größe"], tokens["1.5min"], tokens["≔"]) == (Name.Class, Number, Operator)
    assert (tokens["{v}"], tokens[" -- b"], tokens["-- c"]) == (
        String.Interpol,
        String,
        Comment.Single,
    )


def test_the_examples_lex_whole_and_with_no_error():
    for path in EXAMPLES:
        text = path.read_text(encoding="utf-8")
        tokens = list(BdiLexer().get_tokens(text))
        assert "".join(piece for _, piece in tokens) == text
        assert Error not in dict(tokens)


def test_the_grammar_has_every_keyword(grammar):
    assert table().keywords <= set(re.findall(r"\w+", json.dumps(grammar["patterns"])))


def scopes(grammar, text):
    """(offset, scope) by TextMate's rule, line by line, with TextMate's own regex engine."""
    engine = pytest.importorskip("onigurumacffi")
    inside, offset = None, 0
    for line in text.splitlines(keepends=True):
        at = 0
        while at < len(line):
            rules = grammar["patterns"]
            if inside:
                end = {"name": inside["name"], "match": inside["end"], "ends": True}
                rules = [end, *grammar["repository"]["text"]["patterns"]]
            patterns = tuple(rule.get("match") or rule["begin"] for rule in rules)
            if patterns not in COMPILED:
                COMPILED[patterns] = engine.compile_regset(*patterns)
            index, match = COMPILED[patterns].search(line, at)
            if match is None:
                break
            rule, at = rules[index], match.end()
            for group, capture in rule.get("captures", {0: rule}).items():
                yield offset + match.start(int(group)), capture["name"]
            inside = rule if "begin" in rule else None if "ends" in rule else inside
        offset += len(line)


COMPILED = {}


@pytest.mark.parametrize("spelling", ["ascii", "unicode"])
def test_the_grammar_colours_as_the_lexer_does(grammar, spelling):
    text = format_text(EVERYTHING + 'const t = """a\n"b" {c}"""\n', spelling=spelling) + SAMPLE
    lexed = {at: token for at, token, _ in BdiLexer().get_tokens_unprocessed(text)}
    found = dict(scopes(grammar, text))
    assert len(found) > 500
    for at, scope in found.items():
        families = next(each for prefix, each in FAMILIES.items() if scope.startswith(prefix))
        assert any(lexed[at] in family for family in families), (scope, text[at : at + 20])
