// The current frame and the chosen line, the controls that move them, and the keys.

const TABS = ["why", "source", "model"];
const SECONDS = { ms: 0.001, s: 1, min: 60, h: 3600, d: 86400 };

class Page {
  constructor(run) {
    Object.assign(this, { run, frame: run.last, selected: -1, tab: "why" });
    this.describeRun();
    this.trace = new TraceList(run, this);
    this.lists = [this.trace, new BeliefList(run, this), new GoalList(run, this)];
    this.why = new Why(run, this);
    this.panels = { source: new Source(run, this), model: new Exchanges(run, this) };
    this.charts = new Charts(run, this);
    this.connect();
    this.open("why");
    const lastProved = run.trace.proof.findLastIndex((proof) => run.proofs[proof]?.nodes.length > 1);
    if (lastProved >= 0) this.why.line(lastProved);
    this.followAddress();
  }

  describeRun() {
    const { status, ending, steps, of, frames, id, created, last } = this.run;
    const colour = ending?.[1] ? "aborted" : ["awaiting a person", "paused"].includes(status) ? "suspended" : "quiet";
    fill(byId("status"), chip(colour, clipped(ending ? `${status}: ${ending[0]}` : status, 120)));
    const length = steps === of ? counted(of, "step") : `${steps.toLocaleString("en")} of ${counted(of, "step")}`;
    const parts = [length, `${clock(frames.at[0])} to ${clock(frames.at[last])}`, `run ${id}`, created];
    fill(byId("summary"), parts.join(" · "));
    byId("scrubber").max = last;
  }

  when(frame) {
    const { at, cycle } = this.run.frames;
    return `${clock(at[frame])} · cycle ${cycle[frame].toLocaleString("en")}`;
  }

  seek(frame) {
    this.frame = frame = Math.max(0, Math.min(frame, this.run.last));
    const { at, cycle, step } = this.run.frames;
    byId("scrubber").value = frame;
    byId("scrubber").setAttribute("aria-valuetext", this.when(frame));
    fill(byId("position"), h("b", clock(at[frame])), h("span.dim", `cycle ${cycle[frame].toLocaleString("en")} · step ${step[frame].toLocaleString("en")}`));
    for (const part of [this.charts, ...this.lists]) part.update(frame);
    this.panels[this.tab]?.update(frame);
  }

  /** Goes to a time such as `90s` or `1:30:00`, or to a cycle. False if it is neither. */
  goTo(text) {
    const { at, cycle } = this.run.frames;
    const [, number, unit] = text.replaceAll(",", "").match(/^\s*(\d+\.?\d*)\s*(ms|s|min|h|d)?\s*$/) ?? [];
    const parts = /^\s*\d+(:\d\d){1,2}(\.\d+)?\s*$/.test(text) && text.split(":").map(Number);
    if (!number && !parts) return false;
    const seconds = parts ? parts.reduce((sum, part) => sum * 60 + part) : number * SECONDS[unit];
    this.seek((parts || unit ? countUpTo(at, seconds + 5e-7) : countUpTo(cycle, Number(number))) - 1);
    return true;
  }

  followAddress() {
    if (!this.goTo(location.hash.slice(1))) this.seek(this.frame);
  }

  selectLine(line) {
    const { frame, exchange } = this.run.trace;
    this.selected = line;
    this.seek(frame[line]);
    this.why.line(line);
    this.open(exchange[line] === null ? "why" : "model");
  }

  selectFact(relation, i) {
    this.why.fact(relation, i);
    this.open("why");
  }

  selectGoal(agent, goal) {
    this.why.goal(agent, goal);
    this.open("why");
  }

  selectCall(call) {
    const { frame, text } = this.run.trace;
    const made = `${call.pending ? "pending" : "call"} ${call.text}`;
    const line = text.indexOf(made, countUpTo(frame, call.first - 1));
    if (frame[line] === call.first) this.selectLine(line);
  }

  showSource(place) {
    this.panels.source.point(place);
    this.open("source");
    byId("source").focus();
  }

  open(tab) {
    this.tab = tab;
    for (const name of TABS) {
      byId(name).hidden = name !== tab;
      byId(`tab-${name}`).setAttribute("aria-selected", name === tab);
    }
    this.panels[tab]?.update(this.frame);
  }

  connect() {
    const { charts } = this;
    const stride = (event) => (event.shiftKey ? Math.ceil(this.run.last / 100) : 1);
    const buttons = {
      previous: ["ArrowLeft", (event) => this.seek(this.frame - stride(event))],
      next: ["ArrowRight", (event) => this.seek(this.frame + stride(event))],
      "previous-event": ["[", () => this.seek(this.trace.neighbour(this.frame, -1))],
      "next-event": ["]", () => this.seek(this.trace.neighbour(this.frame, 1))],
      "zoom-in": ["+", () => charts.zoom(0.5)],
      "zoom-out": ["-", () => charts.zoom(2)],
      "zoom-all": ["0", () => charts.show(charts.whole)],
      "help-button": ["?", () => byId("help").showModal()],
    };
    const enter = (list) => () => byId(list).querySelector('[tabindex="0"]')?.focus();
    this.keys = new Map([
      ...Object.values(buttons),
      ...TABS.map((tab) => [tab[0], () => (this.open(tab), byId(tab).focus())]),
      ["=", buttons["zoom-in"][1]],
      ["Home", () => this.seek(0)],
      ["End", () => this.seek(this.run.last)],
      ["a", () => charts.setAxis(!charts.byTime)],
      ["g", () => byId("goto").focus()],
      ["/", () => byId("trace-filter").focus()],
      ["t", enter("trace")],
      ["b", enter("beliefs")],
      ["p", enter("goals")],
    ]);
    for (const [id, [, act]] of Object.entries(buttons)) byId(id).addEventListener("click", act);
    for (const tab of TABS) byId(`tab-${tab}`).addEventListener("click", () => this.open(tab));
    byId("by-time").addEventListener("click", () => charts.setAxis(true));
    byId("by-cycle").addEventListener("click", () => charts.setAxis(false));
    byId("scrubber").addEventListener("input", ({ target }) => this.seek(Number(target.value)));
    byId("goto").addEventListener("keydown", ({ key, target }) => {
      if (key !== "Enter") return;
      const isUnderstood = this.goTo(target.value);
      target.setAttribute("aria-invalid", !isUnderstood);
      if (isUnderstood) (target.value = ""), byId("scrubber").focus();
    });
    addEventListener("keydown", (event) => this.press(event));
    addEventListener("hashchange", () => this.followAddress());
  }

  press(event) {
    const { key, target } = event;
    const isAltGraph = event.getModifierState("AltGraph"); // how many keyboards type [ and ]
    if ((!isAltGraph && (event.ctrlKey || event.metaKey)) || byId("help").open) return;
    if (event.altKey && key.length > 1) return;
    if (target.matches?.('input:not([type="range"]), select')) {
      if (key !== "Escape") return;
      byId("scrubber").focus();
      return event.preventDefault(); // which would empty a filter
    }
    const list = target.closest?.(".list");
    if (list && (key === "ArrowUp" || key === "ArrowDown")) moveFocus(list, key === "ArrowUp" ? -1 : 1);
    else if (this.keys.has(key)) this.keys.get(key)(event);
    else return;
    event.preventDefault();
  }
}

try {
  new Page(await loadRun());
  document.body.removeAttribute("aria-busy");
} catch (error) {
  fill(byId("summary"), `This browser cannot show the run: ${error}`);
  throw error;
}
