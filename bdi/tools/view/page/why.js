// Why the picked fact, output, goal or line is as it is at the current frame. With none picked, the latest command.

const RATIONED = "This is too frequent for the page to hold every proof.";
const OTHER_FACTS = 8;

class Why {
  constructor(page) {
    Object.assign(this, { page, panel: byId("proof") });
    byId("ask").hidden = !page.isLive;
    byId("ask").addEventListener("submit", (event) => {
      event.preventDefault();
      if (byId("question").value.trim()) this.ask(byId("question").value.trim());
    });
  }

  load(run) {
    Object.assign(this, { run, grounds: new Grounds(run), shown: [] });
  }

  ask(text) {
    this.page.seek(this.page.frame); // an answer is about one moment
    this.page.select({ kind: "question", agent: "", text });
  }

  /** Each kind of pick gives what its answer depends on, and how to draw it. So open branches stay open. */
  update(frame) {
    const { kind = "latest", ...pick } = this.page.pick ?? {};
    const [grounds, draw] = this[kind === "output" ? "fact" : kind]({ kind, ...pick }, frame);
    const shown = [kind, pick.agent, pick.text, ...grounds];
    if (shown.length !== this.shown.length || shown.some((each, i) => each !== this.shown[i])) {
      fill(this.panel, draw());
      if (shown.slice(0, 3).some((each, i) => each !== this.shown[i]) || kind === "line") byId("why").scrollTop = 0;
      this.shown = shown;
    }
    this.offerCommand(pick.text && qualified(pick.agent, pick.text), frame);
  }

  latest(_, frame) {
    const { kind, proof } = this.run.trace;
    const fits = (line) => proof[line]?.nodes.length > 1 && (COMMAND.test(kind[line]) || GATE.test(kind[line]));
    const line = this.run.lineBefore(this.run.lastLineOf(frame), fits);
    return [[line], () => (line < 0 ? nothing("Pick a fact, a goal, a bar or a line of the trace to see why.") : this.drawLine(line))];
  }

  line({ line }, frame) {
    return [[line, this.run.last > frame], () => this.drawLine(line)];
  }

  drawLine(line) {
    const { kind, text, proof, frame, agent } = this.run.trace;
    const isRationed = !proof[line] && (COMMAND.test(kind[line]) || GATE.test(kind[line]));
    return [
      this.heading(qualified(agent[line], text[line]), this.page.when(frame[line])),
      kind[line] === "tell" && this.receipt(line),
      kind[line] === "decide" && decisionOf(this.run.trace.parts[line]),
      this.tree(this.grounds.ofLine(line)),
      isRationed && this.rationed(text[line].replace(/ \([^()]*\)$/, "").split(" for ")[0]),
    ];
  }

  receipt(line) {
    const { parts, text } = this.run.trace;
    const told = this.grounds.receiptOf(line);
    if (told < 0) return h("p.dim", `It changed no belief of ${parts[line].to}.`);
    return h("p", `${parts[line].to} takes it in the next cycle: `, link(text[told], () => this.page.selectLine(told)));
  }

  fact({ kind, agent: member, text: key }, frame) {
    const agent = this.run.agentNamed(member);
    const name = key.split("(")[0];
    const relations = (agent?.[kind === "output" ? "outputs" : "relations"] ?? []).filter((each) => each.name === name);
    const holding = relations.flatMap((relation) => relation.spans.indexesAt(frame).map((i) => [relation, i]));
    const found = holding.find(([relation, i]) => factKey(relation, i) === key);
    if (found) return [found, () => this.drawFact(...found)];
    const brief = agent?.brief.at(frame).find(({ text }) => text === key);
    if (brief) return [[frame], () => this.drawBrief(agent, brief)];
    const others = holding.slice(0, OTHER_FACTS);
    return [others.flat(), () => [
      this.heading(qualified(member, key), kind === "output" ? "has not been written at this moment" : "does not hold at this moment"),
      others.length > 0 && h("p", "These do:", others.map(([relation, i]) => h("div", link(factText(relation, i), () => this.page.select({ kind, agent: member, text: factKey(relation, i) }))))),
      relations.map((relation) => this.lastHeld(relation, key, frame)),
      this.askLink(qualified(member, key), "Ask what is lacking"),
    ]];
  }

  lastHeld(relation, key, frame) {
    const { first, end } = relation.spans;
    let i = countUpTo(first, frame) - 1;
    while (i >= 0 && factKey(relation, i) !== key) i--;
    return i >= 0 && h("p", link(`It last held at ${this.page.when(end[i] - 1)}`, () => this.page.seek(end[i] - 1)));
  }

  drawBrief(agent, { text, first, source }) {
    const line = source ? this.grounds.writeOf(agent.name, `+${text}`, first) : -1;
    const what = `${source ? "was believed and forgotten" : "was concluded and withdrawn"} within cycle ${this.run.frames.cycle[first]}`;
    const changes = this.run.linesOf(first).filter((each) => /^(believe|forget)$/.test(this.run.trace.kind[each])).slice(0, OTHER_FACTS);
    return [this.heading(qualified(agent.name, text), what), (line < 0 ? changes : [line]).map((each) => this.tree(this.grounds.ofLine(each)))];
  }

  drawFact(relation, i) {
    const [span, member] = [relation.spans.span(i), relation.agent.name];
    const text = qualified(member, factText(relation, i));
    if (!span.source && !relation.isOutput) {
      if (!span.proof) return [this.heading(text), this.rationed(text)];
      return [this.heading(text, `as it was proved in cycle ${span.proof.cycle.toLocaleString("en")}`), this.tree(this.grounds.ofProof(span.proof))];
    }
    const { source, trust, at, cycle } = provenanceOf(this.run, relation, span);
    const written = relation.isOutput ? `output ${factKey(relation, i)} ${valuesOf(relation, i).at(-1)}` : `+${factText(relation, i)}`;
    const leadsOn = relation.isOutput || /^(plan|agent):/.test(source);
    const line = leadsOn ? this.grounds.writeOf(member, written, span.first) : -1;
    return [
      this.heading(text),
      pairs({ source, trust: relation.isOutput ? "" : String(trust), time: clock(at), cycle: String(cycle) }),
      source.startsWith("model") && chip("model", "from a model"),
      line >= 0 && this.tree(this.grounds.ofLine(line)),
      leadsOn && line < 0 && [nothing("It was written before this part of the run."), this.askLink(qualified(member, factKey(relation, i)))],
      h("p", link(`declared on line ${relation.place.line}`, () => this.page.showSource(relation.place))),
    ];
  }

  /** A goal stands as its last command left it. */
  goal({ agent: member, text: name }, frame) {
    const { run } = this;
    const { text, kind, agent } = run.trace;
    const goal = run.agentNamed(member)?.goals.at(frame).find((each) => each.text === name);
    const names = (line) => agent[line] === member && (COMMAND.test(kind[line]) || COMMANDS.has(kind[line])) && `${text[line]} `.includes(` ${name} `);
    const line = run.lineBefore(run.lastLineOf(frame), names);
    const earlier = run.standing.find((each) => each.agent === member && each.goal === name);
    const status = goal ? `is ${goal.status}${goal.because ? `: ${goal.because}` : ""}` : "is not desired at this moment";
    return [[line, status], () => [
      this.heading(qualified(member, name), status),
      line >= 0 ? this.tree(this.grounds.ofLine(line))
        : run.frames.step[0] === 0 ? nothing("It has had no plan.")
        : [nothing(`It has had no command since ${clock(run.frames.at[0])}, where this part of the run begins.`), earlier?.proof && this.tree(this.grounds.ofProof(earlier.proof))],
      this.askLink(qualified(member, name), "Ask where it stands"),
    ]];
  }

  question({ text }, frame) {
    return [[frame], () => {
      const answer = h("div", { "aria-live": "polite" }, nothing("Asking…"));
      const ask = () => answer.isConnected && this.page.source.why(text, this.momentOf(frame)).then(
        (proof) => fill(answer, this.tree(proofNode(proof))),
        (error) => fill(answer, h("pre.problem", error.message)));
      if (this.page.isLive) setTimeout(ask, 120); // not for each frame that a scrubber passes
      else fill(answer, nothing("A saved page cannot answer this; the command below does."));
      return [this.heading(text, this.page.when(frame)), answer];
    }];
  }

  /** An instant may have many cycles, so the cycle is named wherever the frame is the end of one. */
  momentOf(frame) {
    const { cycle, at } = this.run.frames;
    const isCycle = frame > 0 ? this.run.endOfCycle(frame) === frame : cycle[0] === 0;
    return isCycle ? { cycle: cycle[frame] } : { at: at[frame] };
  }

  offerCommand(question, frame) {
    const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
    const [[flag, value]] = Object.entries(this.momentOf(frame));
    byId("command").hidden = !question || this.page.isLive;
    if (question) change(byId("command"), `bdi why ${quoted(this.run.journal)} ${quoted(question)} --${flag} ${value}`);
  }

  rationed(question) {
    const advice = this.page.isLive ? "" : " One made with --from and --until, or with more --proofs, has it.";
    return [nothing(RATIONED + advice), this.askLink(question)];
  }

  askLink(question, label = "Ask the run") {
    return this.page.isLive && h("p", link(label, () => this.ask(question)));
  }

  heading(text, below) {
    return h("div.heading", h("code", clipped(text, 5000)), below && h("div.dim", clipped(below, 5000)));
  }

  tree(root) {
    return proofTree(root, ({ line, file, traceLine }) => [
      line && link("source", () => this.page.showSource({ file, line })),
      traceLine !== undefined && traceLine !== this.page.pick?.line && link("go there", () => this.page.selectLine(traceLine)),
    ]);
  }
}
