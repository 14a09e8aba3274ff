"""One agent. Its names are declared first, so that the members of a system can tell each other."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Mapping

from lang.analysis.channels import Channels
from lang.analysis.guards import check_first_events
from lang.analysis.introspection import check_introspection
from lang.analysis.lint import lint
from lang.analysis.outputs import check_drives, check_restores
from lang.analysis.strata import check_attending, check_strata
from lang.check import actions, beliefs, host, settings
from lang.check.calendar import declare_calendar
from lang.check.constants import columns_of
from lang.check.context import Context, report_twice
from lang.check.declarations import Declarations
from lang.check.drives import lower_drives
from lang.check.goals import GoalChecker
from lang.check.members import declare_member_facts
from lang.check.plans import lower_plan
from lang.check.prompts import lower_prompt, supplied_by_asking
from lang.check.sent import declare_sent
from lang.check.top_level import TopLevel
from lang.check.windows import declare_windows
from lang.diagnostics import quote
from lang.ir.agents import CheckedAgent, RelationSchema
from lang.ir.logic import Const, Expr
from lang.syntax.tree import Node
from lang.types import STRING
from lang.values import Row


class AgentChecker:
    """`args` are the agent's parameters; `assumed` are relations that it need not declare.

    `kinds` names the agent of each member of its system.
    """

    def __init__(
        self,
        program: TopLevel,
        block: Node,
        name: str,
        args: Mapping[str, Expr],
        members: Mapping[str, Context] | None = None,
        assumed: Mapping[str, RelationSchema] | None = None,
        *,
        is_run: bool = True,
        kinds: Mapping[str, str] | None = None,
    ) -> None:
        self.program, self.name = program, name
        self.declarations = declarations = program.declarations(block)
        self.context = context = declarations.context(program.context)
        context.members = members or {}
        context.is_library = block.span.file != program.entry and not is_run
        self._own_constants: dict[str, Expr] = {"self": Const(name, STRING), **args}
        context.constants = ChainMap(self._own_constants, program.context.constants)
        for node in declarations.of("const"):
            if node.name in args and declarations.owner(node) == block.name:
                report_twice(node.head.span, quote(node.name), block, context.report)
        declarations.define(context, args)
        beliefs.declare_beliefs(context, declarations)
        host.declare_ports(context, declarations)
        actions.declare_actions(context, declarations)
        self.initial_focus = settings.declare_foci(context, declarations)
        self.plans = declarations.named("plan")
        for plan, node in self.plans.items():
            if plan in program.free_plans:
                first = program.free_plans[plan]
                report_twice(node.head.span, f"plan {quote(plan)}", first, context.report)
            context.plans[plan] = columns_of(context, node)
        self.prompts = declarations.named("prompt", "conversation")
        context.conversations = {node.name for node in declarations.of("conversation")}
        context.prompts = {key: columns_of(context, node) for key, node in self.prompts.items()}
        context.relations = {**(assumed or {}), **context.relations}
        declare_calendar(context, declarations)
        declare_windows(context, declarations)
        self._declare_experts_relations()
        self._member_facts: tuple[tuple[str, Row], ...] = ()
        if "member" in program.words:
            kinds = kinds or {name: block.name}
            self._member_facts = declare_member_facts(context, declarations, kinds)
        if "sent" in program.words:
            blocks = [*declarations.taken.values(), *self.plans.values()]
            declare_sent(context, blocks)
        beliefs.infer_relations(context, declarations)
        self.accepted: set[str] = set()

    def _declare_experts_relations(self) -> None:
        """A theory that is taken in may also be an expert. Here its subject and tools are empty."""
        declarations, context = self.declarations, self.context
        judging = [
            (prompt, name)
            for prompt in self.prompts.values()
            for name in prompt.inside("judged")
            if name.name in declarations.taken
        ]
        if not judging:
            return
        laws = declarations.of("law")
        wanted = {node.value for law in laws for node in law.walk() if node.kind == "NAME"}
        wanted -= {head.name for law in laws for head in law.inside("heads")}
        for prompt, use in judging:
            for name, columns in supplied_by_asking(context, prompt).items():
                if name in wanted:
                    context.relations.setdefault(
                        name, RelationSchema(name, columns, False, None, use.span)
                    )

    def _expert(self, use: Node) -> tuple[Declarations, Context] | None:
        block, report = self.program.blocks.get(use.name), self.context.report
        if block is None or block.kind != "theory":
            theories = (name for name, b in self.program.blocks.items() if b.kind == "theory")
            advice = "an expert is a `theory`: declare it, or import the file that has it"
            report.unknown(use.span, "theory", use.name, theories, advice)
            return None
        declarations = self.program.declarations(block)
        context = declarations.context(self.program.context)
        declarations.define(context, {})
        if use.name in self.declarations.taken:  # then its laws may name the agent's constants
            context.constants = self.context.constants
        for node in declarations.of("refute", "never", "assume"):
            if declarations.owner(node) not in self.declarations.taken:
                message = f"`{node.kind}` has no effect in a theory that only judges answers"
                report.error(
                    node.span, message, "derive `gap(slot, reason)`, or take the theory in"
                )
        return declarations, context

    def lower(self) -> CheckedAgent:
        context, declarations, report = self.context, self.declarations, self.context.report
        goal_checker = GoalChecker(context, declarations, list(self.plans.values()))
        beliefs.define_refutes(context, declarations)
        facts, axioms = beliefs.lower_facts(context, declarations)
        laws = beliefs.lower_laws(context, declarations) + axioms
        actions.guard_actions(context, declarations)
        goals = goal_checker.lower()
        plans = {name: lower_plan(context, node) for name, node in self.plans.items()}
        plans |= self.program.free_plans_for(declarations)
        self.accepted = settings.accepted(context, declarations)
        agent = CheckedAgent(
            name=self.name,
            relations=context.relations,
            facts=self._member_facts + facts,
            laws=laws,
            trusts=settings.trusts(context, declarations),
            refutes=context.refutes,
            nevers=beliefs.lower_nevers(context, declarations),
            assumptions=beliefs.lower_assumptions(context, declarations),
            ports=context.ports,
            drives=lower_drives(context, declarations),
            actions=context.actions,
            plans=plans,
            goals=goals,
            foci=tuple(context.foci),
            initial_focus=self.initial_focus,
            attends=settings.lower_attends(context, declarations),
            reconsider=settings.reconsideration(context, declarations),
            softmax=settings.softmax(context, declarations),
            rewards=settings.lower_rewards(context, declarations),
            prompts={n: lower_prompt(context, p, self._expert) for n, p in self.prompts.items()},
            budget=settings.budget(context, declarations),
            grace=settings.grace(context, declarations),
            sensed=settings.sensed(context, declarations),
            constants={**self.program.context.constants, **self._own_constants},
            types=dict(context.types),
            functions=dict(context.functions),
            span=declarations.block.span,
        )
        check_strata(laws, context.refutes, report)
        check_attending(agent, report)
        if self.program.words & {"intending", "running"}:
            check_introspection(agent, report, is_whole=not (context.is_library or report.unparsed))
        check_first_events(plans, report)
        channels = Channels(agent)
        channels.check(report)
        check_drives(agent, channels, report)
        if not context.is_library and not report.unparsed and declarations.block.kind == "agent":
            check_restores(agent, report)
            own = {name for name, n in self.plans.items() if n.span.file == self.program.entry}
            policy = declarations.setting("reconsider")
            lint(agent, channels, own, policy.span if policy else agent.span, report)
        return agent
