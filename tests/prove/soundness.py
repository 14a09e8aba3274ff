"""No rule that a run breaks is proved. `python -m tests.prove.soundness GENERATED MUTANTS [SEED]`
tries so many generated programs, and so many one-edit mutants of each proved program.

Each means of proof is asked on its own too, or a refutation that came first would hide its slip.
"""

import re
import sys
from collections import Counter
from pathlib import Path
from random import Random

import bdi
from bdi.prove import Prover, Settings
from bdi.tools.prove.induction.proofs import Induction
from bdi.tools.prove.properties import properties_of
from plans.proving.cross_reference import CrossReference
from tests.prove.generator import Generator
from tests.prove.hostile import HostileWorld
from tests.prove.plants import PlantGenerator

EXAMPLES = Path(__file__).parents[2] / "examples"
PROGRAMS = sorted((Path(__file__).parent / "programs").glob("*.bdi"))
PROVED_EXAMPLES = [
    EXAMPLES / f"{name}.bdi"
    for name in (
        *("tclab/tclab", "batch_plant/batch_plant", "retail/retail", "refund_desk/desk"),
        *("water/water", "production_line/line", "production_line/safe_stop"),
        *("tennessee_eastman/plant",),
    )
]
EDITS = {
    r" < ": (" <= ", " > "),
    r" <= ": (" < ", " >= "),
    r" > ": (" >= ", " < "),
    r" >= ": (" > ", " <= "),
    r" \+ ": (" - ",),
    r" - ": (" + ",),
    r"\bnot ": ("",),
    r" and ": (" or ",),
    r"\btrue\b": ("false",),
    r"\bfalse\b": ("true",),
    r"\bbelieve\b": ("forget",),
    r"\bforget\b": ("believe",),
    r"(?<![\w.\"])(\d+)": (r"1\1", "0"),
    r" ; ": (" ; wait 0s ; ", " ; wait 1s ; "),
    r" restore\b| priority \d+| uses [\w(), ]+": ("",),
    r"\bon exit\b": ("on abort",),
    r"\b(blind|single_minded|open_minded)\b": ("blind", "open_minded"),
    r"\n +(requires|suspend|impossible|achieved|on \w+ :=) .*": ("",),
}


def mutants(text):
    text = re.sub(r"--.*", "", text)
    for pattern, replacements in EDITS.items():
        for match in re.finditer(pattern, text):
            if text.count('"', 0, match.start()) % 2 == 0:
                for new in {match.expand(each) for each in replacements} - {match[0]}:
                    yield text[: match.start()] + new + text[match.end() :]


def whole_text(path):
    text = path.read_text("utf-8")
    return re.sub(r'import "(.*)"', lambda match: whole_text(path.parent / match[1]), text)


def by_induction(unit, never):
    agent = next(each for each in unit.agents if never.agent in ("", each.name))
    induction = Induction(CrossReference(agent, unit), 400, lambda: None)
    for _ in induction.attempt(never):
        pass
    return induction


def check(text, random, counts, runs=40):
    """False if the text is no program."""
    try:
        unit = bdi.loads(text).unit
    except bdi.ProgramError:
        return False
    world, broken = HostileWorld(unit, text, random), {}
    for never in (each for each in properties_of(unit, False) if each.kind == "never"):
        if never.long_pauses not in broken:
            broken[never.long_pauses] = world.broken(runs, never.long_pauses)
        agent = next(each for each in unit.agents if never.agent in ("", each.name))
        if given := broken[never.long_pauses].get(agent.nevers[never.number].because.value):
            counts["rules broken"] += 1
            assert by_induction(unit, never).proof is None, f"{never.title}\n{text}\n{given}"
            broken[never] = given
    if wrong := [each for each in broken if not isinstance(each, bool)]:
        counts["programs broken"] += 1
        for finding in Prover(unit, Settings(steps=29 * 20)).prove(["never"]).findings:
            if finding.property in wrong:
                assert finding.verdict != "proved", f"{finding}\n{text}\n{broken[finding.property]}"
    counts["programs"] += 1
    return True


def check_generated(number, seed):
    counts = Counter()
    while counts["programs"] < number:
        random = Random(seed := seed + 1)
        check((PlantGenerator if seed % 3 else Generator)(random).agent(), random, counts)
    return counts


def check_mutants(path, number, seed):
    random, counts = Random(seed), Counter()
    texts = sorted(mutants(whole_text(path)))
    random.shuffle(texts)
    for text in texts:
        if counts["programs"] < number:
            check(text, random, counts)
    return counts


if __name__ == "__main__":
    generated, each, seed = [*map(int, sys.argv[1:]), 0][:3]
    print("generated", dict(check_generated(generated, seed)), flush=True)
    for path in (*PROGRAMS, *PROVED_EXAMPLES):
        print(path.name, dict(check_mutants(path, each, seed)), flush=True)
