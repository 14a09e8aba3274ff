"""What a proof found, for people and as JSON."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

from lang.diagnostics import either
from lang.ir.logic import Span

Verdict = Literal["proved", "refuted", "unknown"]
Kind = Literal["deadlock", "goals", "never", "cycling"]

VERSION = 1
MAX_LISTED = 12


def listed(names: Sequence[str]) -> str:
    more = [f"{len(names) - MAX_LISTED:,} more"] if len(names) > MAX_LISTED else []
    return either([*names[:MAX_LISTED], *more], "and")


class Property(Struct, frozen=True):
    """A `never` has its agent's label and its number there."""

    kind: Kind
    title: str
    agent: str = ""
    number: int = 0
    span: Span | None = None
    long_pauses: bool = False  # readings come and time passes in a pause


class Counterexample(Struct, frozen=True):
    """`story` tells the fault in words, a line each; `span` is where in the program it lies."""

    lines: tuple[str, ...]  # of an events file
    story: tuple[str, ...]
    span: Span | None
    relapse: bool = False  # the goal that is out of reach had been reached before

    @property
    def events(self) -> str:
        comments = ("-- " + " ".join(line.splitlines()) for line in self.story)
        return "".join(line + "\n" for line in (*comments, *self.lines))


class Finding(Struct, frozen=True):
    property: Property
    verdict: Verdict
    reason: str
    counterexample: Counterexample | None = None

    def as_dict(self) -> dict[str, Any]:
        example = self.counterexample
        return {
            "property": self.property.kind,
            "title": self.property.title,
            "verdict": self.verdict,
            "reason": self.reason,
            "counterexample": example and example.events,
        }


class Report(Struct, frozen=True):
    program: str
    findings: tuple[Finding, ...]
    assumptions: tuple[str, ...]
    states: int
    seconds: float

    @property
    def verdict(self) -> Verdict:
        verdicts = {finding.verdict for finding in self.findings}
        return (
            "refuted" if "refuted" in verdicts else "unknown" if "unknown" in verdicts else "proved"
        )

    @property
    def counterexample(self) -> Counterexample | None:
        """That of a `never` if one is broken, else of the first property that is refuted."""
        findings = sorted(self.findings, key=lambda finding: finding.property.kind != "never")
        return next(filter(None, (finding.counterexample for finding in findings)), None)

    def as_dict(self) -> dict[str, Any]:
        example = self.counterexample
        return {
            "version": VERSION,
            "program": self.program,
            "verdict": self.verdict,
            "properties": [finding.as_dict() for finding in self.findings],
            "assumptions": list(self.assumptions),
            "counterexample": example and example.events,
            "states": self.states,
            "seconds": round(self.seconds, 3),
        }

    def __str__(self) -> str:
        lines = [f"{self.program}: {self.verdict}", ""]
        for finding in self.findings:
            lines.append(f"  {finding.verdict:<8} {finding.property.title}")
            example = finding.counterexample
            details = [finding.reason] if example is None else [*example.story]
            if example is not None:
                details += ["Counterexample, confirmed by a run:", *_shown(example.lines)]
            lines += [f"{'':<13}{detail}" for detail in details]
        if self.assumptions:
            lines += ["", "Assuming that", *(f"  - {each}" for each in self.assumptions)]
        return "\n".join(lines)


def _shown(lines: tuple[str, ...], most: int = 20) -> list[str]:
    if len(lines) > most + 1:
        lines = (*lines[: most // 2], f"... {len(lines) - most:,} more", *lines[-most // 2 :])
    return [f"  {line}" for line in lines]
