"""No real run of a generated agent breaks what was proved, and every counterexample runs."""

import random

from hypothesis import given, settings
from hypothesis import strategies as st

import bdi
from bdi.prove import Prover, Settings
from tests.prove.generator import Generator
from tests.prove.witness import Witness

KINDS = ("deadlock", "goals", "never", "cycling")


def test_verdicts_agree_with_real_runs():
    seen = set()

    @settings(max_examples=25)
    @given(st.integers(0, 2**32).map(random.Random))
    def check(chance):
        unit = bdi.loads(Generator(chance).agent()).unit
        report = Prover(unit, Settings(steps=500)).prove()
        witness = Witness(unit, report)
        witness.check_counterexamples()
        witness.check_proofs(chance, runs=10, length=12)
        seen.update((each.property.kind, each.verdict) for each in report.findings)

    check()
    assert {kind for kind, verdict in seen if verdict == "proved"} == set(KINDS)
    assert {kind for kind, verdict in seen if verdict == "refuted"} > {"never"}
