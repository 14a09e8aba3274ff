"""`why` over a journal, which also knows what happened before, and can prove it as it was."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from bdi.core import MemberView, Run
from bdi.protocol.inputs import InputError
from bdi.protocol.output_names import output_name
from bdi.protocol.record import KINDS, Record
from bdi.protocol.records import RefuseRecord
from bdi.storage.events.scanner import parse_facts
from bdi.storage.events.times import format_time
from bdi.storage.journal.errors import PathArg
from bdi.storage.journal.reader import Journal
from bdi.storage.journal.recovery import VERIFIED_ON_RESUME, Rebuild
from bdi.storage.journal.steering import to_micros
from bdi.tools.why.explainer import Explainer
from bdi.tools.why.explanation import Explanation
from bdi.tools.why.goals import matches
from bdi.tools.why.grounds import MOST_SHOWN
from bdi.tools.why.moments import run_after, run_at
from bdi.tools.why.records import COMMANDS, GATES, record_node
from bdi.tools.why.writes import WRITES, Cause, explain_cause
from experts.proofs.nodes import ProofNode, breadth_first
from lang.ir.agents import CheckedAgent
from lang.values import SECOND, Row, show_term

_OF_A_GOAL, _ASKED_FOR = 8, 3  # the last so many records
_LEADS = 4  # searches of the journal; from a fact to its writer and on to the command takes two
_PROVABLE = COMMANDS | GATES
_KIND_FIRST = re.compile(r"(\w+)\s+(?!(?:and|or|from|trust)\b)([^\W\d].*)", re.DOTALL)
_TERMS = (("plan", "args"), ("goal", "goal_args"), ("action", "args"), ("belief", "args"))


class Topic:
    """Gathers, as children of `node`, the last records that have `word` and that `fits` accepts."""

    def __init__(
        self, node: ProofNode, word: str, fits: Callable[[Record], bool], most: int
    ) -> None:
        self.node = node
        self.word = word.encode()
        self.fits = fits
        self.total = 0
        self.last: deque[tuple[int, Record]] = deque(maxlen=most)  # each with its step


def why_in_journal(
    path: PathArg,
    text: str,
    at: float | None = None,
    agent: str | None = None,
    cycle: int | None = None,
) -> Explanation:
    """As `why`, at `at` seconds, after a cycle or after the last step. `text` may name a record."""
    with Journal(path) as journal:
        return why_in(journal, text, None if at is None else to_micros(at), agent, cycle)


def why_in(
    journal: Journal,
    text: str,
    at: int | None = None,
    agent: str | None = None,
    cycle: int | None = None,
) -> Explanation:
    """As `why_in_journal`, for one that is open. `at` is in microseconds."""
    journal.verify(VERIFIED_ON_RESUME)
    run = run_at(journal, at) if cycle is None else run_after(journal, cycle)
    explainer = Explainer(run, (run.upgraded or journal).checked)
    question, members = explainer.addressed(text, agent)
    if asked := _records_asked(question, [member.agent for member in members]):
        root = _records(journal, run, *asked, {member.label for member in members})
        if not root.holds:
            with suppress(InputError):  # what did not start has a goal that can say why
                root.children.append(explainer.why(asked[1].partition(" for ")[0], agent).root)
        explanation = Explanation(text, run.now / SECOND, root)
    else:
        explanation = explainer.why(text, agent)
        _add_past(journal, run, explanation.root, members[0].label)
    _lead_on(journal, run, explanation.root, members[0].label)
    return explanation


def _records_asked(question: str, agents: list[CheckedAgent]) -> tuple[set[str], str] | None:
    """The kinds of record, and what they are about, unless it is a question about the state."""
    name = question.partition("(")[0].strip()
    if any(name in agent.relations for agent in agents):
        return None
    if any(name in agent.ports and agent.ports[name].kind == "output" for agent in agents):
        return {"output", "refuse"}, question
    if any(name in agent.actions for agent in agents):
        return {*GATES, "decide"}, question
    if (words := _KIND_FIRST.fullmatch(question)) and words[1] in KINDS:
        return {words[1], *(["refuse"] if words[1] in ("call", "output") else [])}, words[2]
    return ({question}, "") if question in KINDS else None


def _records(
    journal: Journal, run: Run, kinds: set[str], about: str, labels: set[str]
) -> ProofNode:
    wanted = None
    with suppress(InputError):
        wanted = parse_facts(about, wild=True)[0]
    words = re.compile(rf"\w+ (?:call |output )?{re.escape(about)}(?!\w)" if about else "")

    def fits(record: Record) -> bool:
        if record.kind not in kinds or record.agent not in {"", *labels}:
            return False
        return bool(words.match(record.text)) or (wanted is not None and _names(record, *wanted))

    root = ProofNode("history", "")
    topic = Topic(root, re.split(r"\W", about)[0], fits, _ASKED_FOR)
    _gather(journal, run, [topic])
    root.holds, until = bool(topic.total), format_time(run.now)
    root.text = f"up to {until}, {topic.total or 'no'} such record{'' if topic.total == 1 else 's'}"
    return root.children[0] if topic.total == 1 else root


def _names(record: Record, name: str, pattern: Row) -> bool:
    """Whether the record is about that plan, goal, action or belief; no pattern fits any."""
    fields = record.fields
    return any(
        not pattern or (len(pattern) == len(fields[args]) and matches(pattern, fields[args]))
        for kind, args in _TERMS
        if fields.get(kind) == name and args in fields
    )


def _add_past(journal: Journal, run: Run, root: ProofNode, label: str) -> None:
    """What happened to each goal, and how each missing belief was lost or refused."""
    tops = [node for node in (root, *root.children) if node.kind == "agent"]
    relations = {each.label: each.agent.relations for each in run.members.values()}
    topics = []
    for top, member in [(node, node.parts["agent"]) for node in tops] or [(root, label)]:
        for node in breadth_first(top):
            name = node.parts.get("goal") or node.parts.get("relation")
            if name and node.kind in ("goal", "absent"):
                fits = partial(_concerns, member, node.kind, name, tuple(node.parts["args"]))
                past = ProofNode("history", "what happened to it") if node.kind == "goal" else node
                topic = Topic(past, name, fits, _OF_A_GOAL if node.kind == "goal" else 1)
                if node.kind == "goal" or (
                    name in relations[member] and relations[member][name].declared
                ):
                    topics.append((node, topic))
    _gather(journal, run, [topic for _, topic in topics])
    for node, topic in topics:
        if topic.node is not node:
            topic.node.text = topic.node.text if topic.total else "no plan was started for it"
            node.children.append(topic.node)


def _concerns(member: str, kind: str, name: str, pattern: Row, record: Record) -> bool:
    if record.agent != member:
        return False
    if kind == "goal":
        return record.fields.get("goal") == name and _names(record, name, pattern)
    if isinstance(record, RefuseRecord):
        return record.what == "+" + show_term(name, pattern)
    return record.kind == "forget" and _names(record, name, pattern)


def _lead_on(journal: Journal, run: Run, root: ProofNode, label: str) -> None:
    """From a fact to the plan that wrote or told it, and from that plan to its command."""
    seen: set[ProofNode] = set()
    for _ in range(_LEADS):
        topics, queue = [], deque([(root, label)])
        walked = {root}
        while queue:
            node, member = queue.popleft()
            member = node.parts.get("agent", member)
            if node not in seen and (topic := _lead(node, member)):
                topics.append(topic)
            seen.add(node)
            queue.extend((child, member) for child in node.children if child not in walked)
            walked.update(node.children)
        if not topics:
            return
        _gather(journal, run, topics[:MOST_SHOWN])


def _lead(node: ProofNode, member: str) -> Topic | None:
    parts = node.parts
    kind, _, writer = parts.get("source", "").partition(":")
    if node.kind == "plan":
        kinds, name = ("abort", "suspend", "fail") if parts["stopped"] else ("start",), "plan"
        wanted = {"id": parts["intention"], "plan": parts["plan"]}
    elif node.kind == "sent" and "cycle" in parts and "driven" not in parts:
        kinds, name, keys = ("output",), "output", tuple(parts["args"][:-1])
        wanted = {"output": output_name(parts["output"], keys), "value": parts["args"][-1]}
    elif node.kind == "fact" and kind in ("plan", "agent"):
        kinds, name = ("believe",) if kind == "plan" else ("tell",), "belief"
        wanted = {"belief": parts["relation"], "args": tuple(parts["args"])}
        if kind == "agent":
            wanted, member = wanted | {"to": member, "retract": False}, writer
    else:
        return None

    def fits(record: Record) -> bool:
        is_near = record.kind in kinds and record.agent == member and record.cycle <= parts["cycle"]
        return is_near and wanted.items() <= record.fields.items()

    return Topic(node, parts.get("output") or wanted[name], fits, 1)


def _gather(journal: Journal, run: Run, topics: list[Topic]) -> None:
    for step, record, topic in _scan(journal, run, topics) if topics else ():
        topic.total += 1
        topic.last.append((step, record))
    nodes = _explain(journal, run, [each for topic in topics for each in topic.last])
    for topic in topics:
        records = [record for _, record in topic.last]
        for before, record in zip([None, *records], records, strict=False):
            node = nodes.get(record) or record_node(record)
            follows = before and (before.kind, before.cycle) == ("release", record.cycle)
            if follows and record.kind == "abort":
                node.children = []  # the release that caused it has the same grounds
            topic.node.children.append(node)
        if topic.node.kind == "history":
            notes = [f"the last {len(records)} of {topic.total:,}"] * (topic.total > len(records))
            if journal.head.base:
                notes.append(f"the journal was compacted at {format_time(journal.base_time())}")
            topic.node.note = "; ".join(notes)


def _scan(journal: Journal, run: Run, topics: list[Topic]) -> Iterator[tuple[int, Record, Topic]]:
    for last, commit in journal.commits():
        for step, (input, stored) in enumerate(commit, last - len(commit) + 1):
            data = bytes(stored)
            if near := [topic for topic in topics if topic.word in data]:  # spares most decoding
                for record in map(Record, journal.decode(stored, step)):
                    if record.micros <= run.now and record.cycle <= run.cycle:
                        yield from ((step, record, topic) for topic in near if topic.fits(record))
            if input.at > run.now:
                return


def _explain(
    journal: Journal, run: Run, records: list[tuple[int, Record]]
) -> dict[Record, ProofNode]:
    """Runs the steps that made the records again, each from the last snapshot before it."""
    wanted: dict[int, set[Record]] = defaultdict(set)
    for step, record in records:
        if record.kind in _PROVABLE | WRITES:
            wanted[step].add(record)
    nodes: dict[Record, ProofNode] = {}

    def note(record: Record, explain: Callable[[], Explanation]) -> None:
        if record in wanted.get(rebuild.step, ()):
            nodes[record] = explain().root

    def prove(
        member: MemberView, place: object, explain: Callable[[], Explanation]
    ) -> ProofNode | None:
        is_wanted = any(record.kind in WRITES | GATES for record in wanted.get(rebuild.step, ()))
        return explain().root if is_wanted else None

    def note_write(record: Record, cause: Cause[ProofNode]) -> None:
        if record in wanted.get(rebuild.step, ()):
            node = nodes[record] if record.kind in GATES else record_node(record)
            node.children += explain_cause(record, cause)
            nodes[record] = node

    snapshots, reached = journal.snapshots(), -1
    for step in sorted(wanted):
        if reached < 0 or any(reached < number < step for number in snapshots):
            rebuild = Rebuild(journal, run.first, step=step - 1)
            explainer = Explainer(rebuild.run, journal.checked)
            explainer.watch(note, _PROVABLE)
            explainer.watch_writes(prove, note_write)
            steps = rebuild.steps()
        while rebuild.step < step:
            next(steps)
        reached = step
    return nodes
