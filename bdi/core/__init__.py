"""The agent itself, with no I/O of any kind. This module lists all that other packages may use.

    run = Run(Compiled(unit))
    records = run.step(admit(run, given))

Only `Run.step` and `restore` change a run. All else here reads it: looking, asking and observing
never alter the records that it goes on to make. A run belongs to one thread at a time.

- Admission. `admit` and `observe` check an input against a run, and raise `InputError` before
  anything has changed. `conform` and an `InputValidator` make the checks that need no run.
- Snapshots. `snapshot` gives nested tuples, between steps and not while the run is down. After
  `restore`, the same inputs give the same records.
- Views. `Run.members`, `Run.calls`, `Run.asks` and `Run.outputs` are live and read-only. The
  `list_` functions give sorted copies in plain data.
- Upgrades. `Run.upgraded` is the program that the last `Upgrade` gave, and `rehearse` tries one.
- Observers. `Run.add_observer` follows a run within its steps.
- Choices. A search gives the run a `Chooser`, which decides what the search has left unknown.
"""

from bdi.core import stepper
from bdi.core.admission import admit, conform, observe, open_target, rehearse, shorten
from bdi.core.arguments import read_call
from bdi.core.choices import Chooser
from bdi.core.compiled import Compiled
from bdi.core.conclusions import ATTEND, REWARD, part
from bdi.core.deliberation.options import Key, Option
from bdi.core.deliberation.snapshot import GoalsSnapshot
from bdi.core.limits import EDITION, Limits, edition
from bdi.core.listing import (
    Item,
    credit_of,
    list_beliefs,
    list_checklists,
    list_conversations,
    list_goals,
    list_intentions,
    spent_by,
)
from bdi.core.member_view import MemberView
from bdi.core.observers import Observer
from bdi.core.progress import Ending, Paused
from bdi.core.run import Run
from bdi.core.signals.local_time import FIRST_YEAR, LAST_YEAR, format_date
from bdi.core.state import SNAPSHOT_VERSION, AgentSnapshot, RunSnapshot, restore, snapshot
from bdi.core.task_view import TaskView
from bdi.core.upgrading.findings import UpgradeRefused
from bdi.core.upgrading.programs import Upgraded, unit_after
from bdi.core.upgrading.step import precompile
from bdi.core.validation import InputValidator, Names, validator_of
from bdi.core.views import AskView, CallView, GoalView, PlanView, ProvenanceView
from bdi.core.write_order import OutputChange, WriteOrder

COMPILED = not stepper.__file__.endswith((".py", ".pyc"))  # by mypyc; it behaves the same

__all__ = [
    "ATTEND", "COMPILED", "EDITION", "FIRST_YEAR", "LAST_YEAR", "REWARD", "SNAPSHOT_VERSION",
    "AgentSnapshot", "AskView", "CallView", "Chooser", "Compiled", "Ending", "GoalView",
    "GoalsSnapshot", "InputValidator", "Item", "Key", "Limits", "MemberView", "Names", "Observer",
    "Option", "OutputChange", "Paused", "PlanView", "ProvenanceView", "Run", "RunSnapshot",
    "TaskView", "UpgradeRefused", "Upgraded", "WriteOrder", "admit", "conform", "credit_of",
    "edition", "format_date", "list_beliefs", "list_checklists", "list_conversations", "list_goals",
    "list_intentions", "observe", "open_target", "part", "precompile", "read_call", "rehearse",
    "restore", "shorten", "snapshot", "spent_by", "unit_after", "validator_of",
]  # fmt: skip
