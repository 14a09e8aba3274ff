"""What one run spends, and which rules refuse it something."""

from __future__ import annotations

import re

from bdi.core import Observer
from bdi.protocol.model_records import AskRecord, CorrectionRecord, ResponseRecord, RetryRecord
from bdi.protocol.record import Record
from bdi.protocol.records import CallRecord, RefuseRecord
from bdi.tools.evaluation.report import RuleCount, Spending
from lang.ir.logic import Span


class TrialTally(Observer):
    def __init__(self) -> None:
        self.spent = Spending()
        self.refusals: list[RuleCount] = []
        self.unanswered: dict[int, str] = {}  # the error of each request's last try
        self._explained = False

    def requirement_failed(self, agent: str, action: str, span: Span, reason: str) -> None:
        self._refused(agent, f"{action} requires", f"{span.file}:{span.line}", reason)
        self._explained = True

    def record_made(self, record: Record) -> None:
        spent = self.spent
        match record:
            case AskRecord():
                spent.attempts += 1
            case CallRecord():
                spent.calls += 1
            case RetryRecord():
                self.unanswered.pop(record.id, None)
            case ResponseRecord():
                spent.tokens_in += record.tokens_in
                spent.tokens_out += record.tokens_out
                spent.cost += record.cost
                spent.model_seconds += record.seconds
                if record.reply is None:
                    self.unanswered[record.id] = record.error
            case CorrectionRecord(law=""):
                self._refused(record.agent, record.correction, "", record.reason)
            case CorrectionRecord():
                self._refused(record.agent, f"law {record.law}", record.expert, record.reason)
            case RefuseRecord():
                if not self._explained:
                    subject = re.match(r"(?:call |output )?[^( ]*", record.what)
                    self._refused(record.agent, subject[0] if subject else "", "", record.because)
                self._explained = False

    def _refused(self, agent: str, rule: str, place: str, reason: str) -> None:
        self.refusals.append(RuleCount(f"{agent}: {rule}" if agent else rule, place, reason))
