// The current frame's attention, approvals, goals with their plans, open calls and budget.

const GOALS_SHOWN = 40;
const CALLS_SHOWN = 20;
// A goal keeps its place in the list while it is suspended and resumed.
const RANKS = { stuck: 0, impossible: 0, running: 1, suspended: 1, held: 1, waiting: 2, achieved: 3, released: 4 };

class GoalList {
  constructor(page) {
    this.page = page;
  }

  load(run) {
    this.run = run;
  }

  update(frame) {
    const { agents } = this.run;
    const foci = agents.flatMap((agent) => agent.focus.at(frame).map(({ name }) => chip("quiet", qualified(agent.name, name))));
    change(byId("attention"), foci.length > 0 && [h("span.dim", "attention"), foci.slice(0, 4)]);
    const rows = [
      ...agents.flatMap((agent) => this.calls(agent, frame, true)),
      ...agents.flatMap((agent) => [...this.goals(agent, frame), ...this.calls(agent, frame, false)]),
    ].filter(Boolean);
    refill(byId("goals"), rows.length ? rows : nothing("No goal is desired."));
    change(byId("budget"), agents.map((agent) => this.meters(agent, frame)));
  }

  calls(agent, frame, pending) {
    const found = agent.calls.indexesAt(frame).filter((i) => agent.calls.columns.pending[i] === pending);
    const rows = found.slice(0, CALLS_SHOWN).map((i) => {
      const call = agent.calls.span(i);
      const until = call.deadline === null ? "" : `, until ${clock(call.deadline / 1e6)}`;
      return row(pending ? "call.approval" : "call", `call ${call.id}`, () => this.page.selectCall(call),
        chip(pending ? "needs" : "quiet", pending ? `needs ${call.confirming ? "confirmation" : "approval"}` : "open call"),
        h("code.what", qualified(agent.name, clipped(call.text))),
        h("span.dim", `id ${call.id}${until}`),
      );
    });
    return [...rows, andMore(found.length - CALLS_SHOWN, pending ? " approvals" : " calls")];
  }

  goals(agent, frame) {
    const goals = new Map(agent.goals.at(frame).map((goal) => [goal.text, { ...goal, plans: [] }]));
    for (const plan of agent.plans.at(frame)) {
      if (!goals.has(plan.goal)) goals.set(plan.goal, { text: plan.goal, status: "released", because: "", plans: [] });
      goals.get(plan.goal).plans.push(plan);
    }
    const tasks = new Map(agent.places.at(frame).map((place) => [place.id, place.tasks]));
    const rank = (goal) => RANKS[goal.status] ?? 0;
    const shown = [...goals.values()].sort((a, b) => rank(a) - rank(b) || (a.text < b.text ? -1 : 1)).slice(0, GOALS_SHOWN);
    const rows = shown.flatMap((goal) => [
      row(`goal.${this.page.marks("goal", agent.name, goal.text)}`, qualified(agent.name, clipped(goal.text)), () => this.page.select({ kind: "goal", agent: agent.name, text: goal.text }),
        chip(tone(goal.status), goal.status),
        h("span.what", h("code", qualified(agent.name, clipped(goal.text))), " ", h("span.dim", clipped(goal.because))),
        goal.plans.map((plan) => h("span.dim", clipped(this.describe(plan), 80))),
      ),
      ...goal.plans.flatMap((plan) => tasks.get(plan.id).slice(0, CALLS_SHOWN).map((task, i) => this.task(agent, plan, task, i))),
    ]);
    return [...rows, andMore(goals.size - GOALS_SHOWN, " goals")];
  }

  describe(plan) {
    const isUsual = plan.state === "running" || plan.state === "suspended";
    const uses = plan.resources.length ? ` uses ${plan.resources.join(", ")}` : "";
    return `${plan.text}${isUsual ? uses : ` is ${plan.state}`}`;
  }

  task(agent, plan, task, i) {
    return row(`task.${tone(plan.state)}`, `${agent.name} ${plan.id} ${i}`, () => this.page.showSource(task.span),
      h("span.time", `line ${task.span.line}`),
      h("code.what", excerpt(this.run, task.span)),
      h("span.dim", task.role === "root" ? task.plan : `${task.role} of ${task.plan}`),
    );
  }

  meters(agent, frame) {
    const { cycle, at } = this.run.frames;
    const spent = { ...agent.spent.at(frame)[0], cycles: cycle[frame], time: at[frame] };
    return ["asks", "tokens", "cost", "calls", "cycles", "time"].map((name) => {
      const limit = agent.budget[name];
      if (limit === undefined && (name === "cycles" || name === "time" || !spent[name])) return null;
      const amount = (n) => (name === "time" ? clock(n) : n.toLocaleString("en", { maximumFractionDigits: 4 }));
      const label = qualified(agent.name, name);
      return h("div.spending",
        h("span.dim", label), " ",
        h("span", amount(spent[name]) + (limit === undefined ? "" : ` of ${amount(limit)}`)),
        limit !== undefined && h("progress", { value: spent[name], max: limit || 1, "aria-label": label }),
      );
    });
  }
}
