// One run's screen, saved or live: the current frame, what is picked, and the panels that show them.
//
// A panel has `load(run)` for a new recording, perhaps `grow()` for more frames of the same one, and
// `update(frame)`. The `source` gives the address. A live one also has `present`, the recording that
// grows, `past(moment)` for one about an earlier time, and `why(question, moment)`.

const TABS = ["why", "source", "model", "approvals"];

class RunScreen {
  frame = 0;
  pick = null; // {kind: "line", line}, or {kind, agent, text}
  tab = "why";
  follows = false; // it stays at the newest frame of a live run

  constructor(host, source, signal) {
    fill(host, fromTemplate("run-screen"));
    Object.assign(this, { source, signal, isLive: !!source.past });
    this.noteAddress = addressWriter(() => source.address(this.place()), signal);
    Object.assign(this, { charts: new Charts(this), trace: new TraceList(this), approvals: new Approvals(this) });
    this.always = [this.charts, this.trace, new BeliefList(this), new GoalList(this)];
    this.panels = { why: new Why(this), source: new Source(this), model: new Exchanges(this), approvals: this.approvals };
    byId("follow").hidden = !this.isLive;
    connectKeys(this);
  }

  get parts() {
    return [...this.always, ...Object.values(this.panels)];
  }

  load(run) {
    Object.assign(this, { run, frame: run.last, pick: this.pick?.kind === "line" ? null : this.pick });
    for (const part of this.parts) part.load(run);
  }

  grow() {
    if (this.run !== this.source.present) return this.describe();
    for (const part of this.parts) part.grow?.();
    if (this.follows) this.frame = this.run.last;
    this.draw();
  }

  draw() {
    const [{ at, cycle, step }, { frame }] = [this.run.frames, this];
    Object.assign(byId("scrubber"), { max: this.run.last }).value = frame;
    byId("scrubber").setAttribute("aria-valuetext", this.when(frame));
    change(byId("position"), h("b", this.clock(at[frame])), h("span.dim", `cycle ${cycle[frame].toLocaleString("en")} · step ${step[frame].toLocaleString("en")}`));
    for (const part of [...this.always, this.panels[this.tab]]) part.update(frame);
    this.describe();
    this.noteAddress();
  }

  describe() {
    const { name, status, ending, of, id, created } = this.source.present ?? this.run;
    const { frames, last } = this.run;
    const steps = frames.step[last] - frames.step[0];
    const length = steps === of ? counted(of, "step") : `${steps.toLocaleString("en")} of ${counted(of, "step")}`;
    change(byId("name"), name);
    change(byId("status"), statusChip(status, ending?.[0], ending?.[1]));
    change(byId("summary"), [length, `${this.clock(frames.at[0])} to ${this.clock(frames.at[last])}`, `run ${id}`, dated(created)].join(" · "));
    this.source.described?.();
  }

  /** In whole seconds while it follows a run, or the digits would never rest. */
  clock(seconds) {
    return clock(this.follows ? Math.floor(seconds) : seconds);
  }

  when(frame) {
    const { at, cycle } = this.run.frames;
    return `${clock(at[frame])} · cycle ${cycle[frame].toLocaleString("en")}`;
  }

  // Moving

  seek(frame) {
    this.frame = Math.max(0, Math.min(frame, this.run.last));
    this.follows = false;
    if (this.pick?.kind === "line" && this.run.trace.frame[this.pick.line] !== this.frame) this.pick = null;
    this.draw();
  }

  /** Past either end of a live run's recording, the next one is fetched. */
  move(by) {
    const cycle = this.run.frames.cycle[this.frame] + by;
    if (this.isLive && (this.frame + by < 0 || this.frame + by > this.run.last)) this.goTo({ cycle: Math.max(cycle, 0) });
    else this.seek(this.frame + by);
  }

  async goTo(moment) {
    const request = (this.request = {});
    if (this.isLive && !this.run.covers(moment)) {
      this.follows = false;
      const { present } = this.source;
      const run = present.frameOf(moment) > 0 || present.covers(moment) ? present : await this.source.past(moment);
      if (!run || request !== this.request || this.signal.aborted) return;
      if (run !== this.run) this.load(run);
      else this.grow();
    }
    this.seek(this.run.frameOf(moment));
  }

  toEnd() {
    if (!this.isLive) return this.seek(this.run.last);
    if (this.run !== this.source.present) this.load(this.source.present);
    if (/^(line|question)$/.test(this.pick?.kind)) this.pick = null;
    [this.request, this.follows] = [null, true];
    this.grow();
  }

  // Picking

  select(pick, tab = "why") {
    this.pick = pick;
    this.open(tab);
    this.fold(false);
    this.draw();
  }

  /** The class of a row that stands for this. */
  marks(kind, agent, text) {
    return this.pick?.kind === kind && this.pick.agent === agent && this.pick.text === text ? "selected" : "";
  }

  selectLine(line) {
    const { frame, exchange } = this.run.trace;
    [this.frame, this.follows] = [frame[line], false];
    this.select({ kind: "line", line }, exchange[line] === null ? "why" : "model");
  }

  selectCall(call) {
    const made = `${call.pending ? "pending" : "call"} ${call.text}`;
    const line = this.run.linesOf(call.first).find((each) => this.run.trace.text[each] === made);
    if (line !== undefined) this.selectLine(line);
    else this.select({ kind: "question", agent: "", text: call.text });
  }

  showSource(place) {
    if (this.follows) this.seek(this.frame);
    this.panels.source.point(place);
    this.open("source");
    byId("source").focus();
  }

  open(tab) {
    this.tab = tab;
    for (const name of TABS) {
      byId(name).hidden = name !== tab;
      byId(`tab-${name}`).setAttribute("aria-selected", name === tab);
      byId(`tab-${name}`).tabIndex = name === tab ? 0 : -1;
    }
    this.fold(false);
    this.panels[tab].update(this.frame);
    this.noteAddress();
  }

  /** On a narrow screen the details are a sheet at the bottom, which can be put away. */
  fold(isFolded) {
    byId("detail-panel").classList.toggle("folded", isFolded);
    byId("fold").setAttribute("aria-expanded", !isFolded);
  }

  // The address

  place() {
    const { run, frame, pick, charts } = this;
    const step = run.endOfCycle(frame) === frame ? undefined : run.frames.step[frame];
    return {
      moment: this.follows ? null : { cycle: run.frames.cycle[frame], step },
      line: pick?.kind === "line" ? pick.line - run.linesOf(frame)[0] : undefined,
      pick: pick?.kind === "line" ? null : pick,
      tab: this.tab === "why" ? undefined : this.tab,
      axis: charts.byTime === charts.byTimeAtFirst ? undefined : charts.byTime ? "time" : "cycles",
      filter: byId("trace-filter").value || undefined,
      plots: charts.chosen ?? undefined,
    };
  }

  async restore({ moment, pick, line, tab, axis, filter = "", plots }) {
    const wasFolded = byId("fold").ariaExpanded !== "true";
    byId("trace-filter").value = filter;
    this.trace.load(this.run);
    this.pick = pick ?? null;
    if (plots) this.charts.choose(plots);
    const byTime = axis ? axis === "time" : this.charts.byTimeAtFirst;
    if (byTime !== this.charts.byTime) this.charts.setAxis(byTime);
    await (moment ? this.goTo(moment) : this.toEnd());
    if (this.signal.aborted) return;
    const picked = this.run.linesOf(this.frame)[line];
    if (picked !== undefined) this.selectLine(picked);
    this.open(TABS.includes(tab) ? tab : "why");
    this.fold(wasFolded && !this.pick && !tab);
  }
}
