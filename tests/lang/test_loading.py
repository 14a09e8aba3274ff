"""Files, imports, fingerprints, limits and the cache of the grammar."""

import subprocess
import sys

import pytest

import bdi
from lang.diagnostics import MAX_ERRORS, ProgramError
from lang.loader import MAX_FILE_BYTES, from_sources, load, loads
from lang.syntax import table
from lang.syntax.parser import MAX_BRACKETS
from lang.syntax.tokens import ASCII
from tests.lang.helpers import agent, errors, plan

KILN = plan('await ¬ hot ∧ 1 ≤ 2 ; 80 → burner △ größe ← parts ; fail """a\nb"""')


def write(folder, **files):
    for name, text in files.items():
        path = folder / f"{name.replace('__', '/')}.bdi"
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
    return folder / f"{next(iter(files))}.bdi"


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_file_reads_the_same_however_it_is_saved(tmp_path, encoding, ending):
    (tmp_path / "a.txt").write_bytes(KILN.replace("\n", ending).encode(encoding))
    assert load(tmp_path / "a.txt").fingerprint == loads(KILN).fingerprint


def test_a_file_in_another_encoding_names_the_place(tmp_path):
    (tmp_path / "a.bdi").write_bytes("agent A {\n belief größe }".encode("cp1252"))
    with pytest.raises(ProgramError, match=r"a\.bdi:2:11: error: .*not UTF-8"):
        load(tmp_path / "a.bdi")


@pytest.mark.parametrize("name", ["absent.bdi", ".", "a\0b"])
def test_a_file_that_cannot_be_read_is_an_error(tmp_path, name):
    with pytest.raises(ProgramError, match="cannot read the file"):
        load(f"{tmp_path}/{name}")


def test_the_fingerprint_follows_the_meaning():
    respelled = KILN.replace(" ;", " -- note\n;").replace("String", "Word").replace("ö", "o\u0308")
    for symbol, word in ASCII.items():
        respelled = respelled.replace(symbol, word)
    assert loads(respelled, "elsewhere.bdi").fingerprint == loads(KILN).fingerprint
    for old, new in [("80", "81"), ("≤", "<"), ("¬", ""), ("a\nb", "a b"), ("latest ", "")]:
        assert loads(KILN.replace(old, new)).fingerprint != loads(KILN).fingerprint


def test_imports_are_relative_and_load_again_with_no_disk(tmp_path):
    entry = write(
        tmp_path,
        main='import "lib/a.bdi" import "lib/b.bdi" agent A : Mixin { commit blind fact t(limit) }',
        lib__a='import "../lib/b.bdi" agent Mixin { belief t(n: Int) desire G } agent Spare { }',
        lib__b="const limit = 5",
    )
    checked = load(entry)
    assert set(checked.sources) == {"main.bdi", "lib/a.bdi", "lib/b.bdi"}
    again = from_sources(checked.entry, checked.sources)
    assert (again.unit(), again.fingerprint) == (checked.unit(), checked.fingerprint)
    assert checked.text(checked.unit().agents[0].relations["t"].span) == "belief t(n: Int)"
    assert (checked.runnable, checked.unit("Spare").name) == (["A"], "Spare")
    with pytest.raises(ProgramError, match="has no `commit`"):
        checked.unit("Mixin")


def test_an_error_in_an_import_names_that_file(tmp_path):
    with pytest.raises(ProgramError, match=r"lib/a\.bdi:1:11: error: unbound"):
        load(write(tmp_path, main='import "lib/a.bdi"', lib__a="const a = b"))


def test_an_unsaved_text_stands_in_for_its_file(tmp_path):
    entry = write(tmp_path, main='import "a.bdi" agent A { grace g }', a="broken")
    checked = load(entry, {str((tmp_path / "a.bdi").resolve()): "const g = 3s"})
    assert checked.unit().agents[0].grace == 3


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"a": 'import "b.bdi"', "b": 'import "a.bdi"'}, "cycle: a.bdi -> b.bdi -> a.bdi"),
        ({"a": 'import "b.bdi" agent A : B { }'}, "cannot import `b.bdi`"),
        ({"a": 'import "."'}, "not a plain file"),
        ({f"f{n}": f'import "f{n + 1}.bdi"' for n in range(40)}, "deeper than the limit of 32"),
        ({"a": " " * (MAX_FILE_BYTES + 1)}, "larger than the limit of 2 MiB"),
    ],
)
def test_a_bad_import_or_file_is_one_error(tmp_path, files, words):
    with pytest.raises(ProgramError, match=words) as caught:
        load(write(tmp_path, **files))
    assert len(caught.value.diagnostics) == 1


@pytest.mark.parametrize(
    ("text", "name", "words"),
    [
        ("", None, "no agent or system"),
        ("agent A { } agent C { }", None, "pick `A` or `C`"),
        ("agent S(n: Int) { belief b(n: Int) fact b(n + 1) }", None, "runs only in a system"),
        ("agent Kiln { }", "Klin", "did you mean `Kiln`"),
    ],
)
def test_what_to_run_must_be_clear(text, name, words):
    checked = loads(text)
    with pytest.raises(ProgramError, match=words):
        checked.unit(name)


DEEP = {
    "brackets": lambda n: plan(f"let x = {'(1 + ' * n}1{')' * n}"),
    "not": lambda n: plan(f"await {'not ' * n}hot"),
    "minus": lambda n: plan(f"let x = {'- ' * n}1"),
    "division": lambda n: plan(f"let x = 1{' / 2' * n}"),
    "interrupt": lambda n: plan(f"STOP{' interrupt wait 1s' * n}"),
    "if": lambda n: plan(f"{'if hot { SKIP ; ' * n}SKIP{' }' * n}"),
    "match": lambda n: plan(f"{'match 1 { when 1 => SKIP ; ' * n}SKIP{' }' * n}"),
    "or": lambda n: agent(f"law l = {'(stock(x, _) and hot or ' * n}level(x, _){')' * n} => y(x)"),
    "aggregate": lambda n: plan(f"let x = {'count(1 | 0 < ' * n}1{')' * n}"),
    "bases": lambda n: (
        "".join(f"agent A{i} : A{i + 1} {{ }}" for i in range(n)) + f"agent A{n} {{ }}"
    ),
}


@pytest.mark.parametrize("kind", DEEP)
def test_nesting_runs_up_to_a_stated_limit(kind):
    accepted = 0
    for depth in (30, MAX_BRACKETS - 1, 120, 600):
        try:
            program = bdi.loads(DEEP[kind](depth))
        except ProgramError as error:
            assert "deeper than the limit of" in error.diagnostics[0].message
        else:
            with program.start() as running:
                assert not running.step(at=0).ended
            accepted = depth
    assert 30 <= accepted < 600


N = 1200  # more than Python's limit on recursion
LONG = {
    "sequence": plan(" ; ".join(f"let x{i} = {i}" for i in range(N))),
    "and": plan("await " + " and ".join(f"x{i} = x{i + 1}" for i in range(N)) + f" and x{N} = 1"),
    "or": plan("await " + " or ".join(f'stock("a", {i})' for i in range(N))),
    "sum": plan("let x = 0" + " + 1 - 2" * N),
    "else if": plan(" else ".join(["if hot { SKIP }"] * N)),
    "parallel": plan(" || ".join(["SKIP"] * N)),
    "choice": plan(" [] ".join(["wait 1s"] * N)),
    "calls": plan(
        "STOP interrupt P0",
        "".join(f"plan P{i} := P{i + 1}\n" for i in range(N)) + f"plan P{N} := wait 1s",
    ),
    "laws": agent(
        "".join(f"law l = r{i + 1}(x) => r{i}(x)\n" for i in range(N)) + f"belief r{N}(x: Int)"
    ),
    "constants": agent("".join(f"const c{i} = c{i + 1}\n" for i in range(N)) + f"const c{N} = 1"),
}


@pytest.mark.parametrize("kind", LONG)
def test_length_is_not_nesting(kind):
    assert loads(LONG[kind]).runnable == ["A"]


def test_first_events_that_multiply_stop_at_a_limit():
    doubling = "".join(f"plan P{i} := P{i + 1} [] P{i + 1}\n" for i in range(60))
    found = errors(plan("P0", doubling + "plan P60 := wait 1s"))
    assert "more ways than the limit" in found[0].message


def test_a_flood_of_errors_stops_at_a_limit():
    found = errors("$ " * 5000)
    assert len(found) == MAX_ERRORS
    assert "stopped at the limit" in found[-1].message


TINY = 'file: "a"\ncondition: "b"'


def test_the_cached_table_is_rebuilt_if_it_is_damaged(tmp_path):
    built = table.cached_table(TINY, [str(tmp_path)])
    (saved,) = tmp_path.iterdir()
    whole = saved.read_bytes()
    saved.write_bytes(whole[:-9])
    assert table.cached_table(TINY, [str(tmp_path)]).keywords == built.keywords
    assert len(saved.read_bytes()) == len(whole)


def test_a_folder_that_anyone_can_write_is_neither_read_nor_written(tmp_path):
    table.cached_table(TINY, [str(tmp_path)])
    (saved,) = tmp_path.iterdir()
    planted = saved.read_bytes().replace(b"\xa1a", b"\xa1z")
    saved.write_bytes(planted)
    assert "z" in table.cached_table(TINY, [str(tmp_path)]).keywords
    tmp_path.chmod(0o777)
    assert "z" not in table.cached_table(TINY, [str(tmp_path)]).keywords
    assert saved.read_bytes() == planted


def test_checking_a_program_imports_nothing_slow():
    table.table()
    code = "import sys; from lang.loader import loads; loads(sys.argv[1]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, KILN], capture_output=True, check=True)
    assert b"lang.loader" in done.stdout.split()
    assert not {b"lark", b"networkx", b"pydantic", b"difflib"} & set(done.stdout.split())
