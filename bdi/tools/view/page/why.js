// The proof of the chosen fact or command. Its branches are made as they are opened.

const OPEN_AT_FIRST = 40; // nodes

class Why {
  constructor(run, page) {
    Object.assign(this, { run, page, panel: byId("why") });
    fill(this.panel, nothing("Pick a fact, a goal, a bar or a line of the trace to see why."));
  }

  line(line) {
    const { kind, text, note, proof, frame, agent } = this.run.trace;
    const isCommand = /^(start|abort|suspend|resume|release|stuck|attend|never|breach|call|pending|refuse)$/.test(kind[line]);
    const heading = [agent[line] && [chip("quiet", agent[line]), " "], h("code", clipped(text[line], 5000)), h("div.dim", this.page.when(frame[line]))];
    if (proof[line] !== null) return this.show(heading, this.tree(this.run.proofs[proof[line]]));
    this.show(heading, note[line] && h("p.text", note[line]), isCommand && this.missing(), this.commandBehind(line));
  }

  /** For a line about a plan, a way to the command that started the plan. */
  commandBehind(line) {
    const { kind, plan, agent, text } = this.run.trace;
    if (plan[line] === null) return null;
    const start = plan.findIndex((id, i) => id === plan[line] && agent[i] === agent[line] && kind[i] === "start");
    return start >= 0 && start !== line && this.link(text[start], () => this.page.selectLine(start));
  }

  fact(relation, i) {
    const span = relation.spans.span(i);
    const text = qualified(relation.agent.name, factText(relation, i));
    const title = h("code", clipped(text, 5000));
    if (span.source || relation.isOutput) {
      const { source, trust, at, cycle } = provenanceOf(this.run, relation, span);
      const facts = { source, trust: relation.isOutput ? "" : String(trust), time: clock(at), cycle: String(cycle) };
      const listed = Object.entries(facts).map(([name, value]) => value && [h("dt", name), h("dd", value)]);
      return this.show([title], h("dl", listed), source.startsWith("model") && chip("model", "from a model"),
        h("p", this.link(`declared on line ${relation.place.line}`, () => this.page.showSource(relation.place))));
    }
    const proof = this.run.proofs[span.proof];
    if (!proof) return this.show([title], this.missing(text));
    this.show([title, h("div.dim", `as it was proved in cycle ${proof.cycle.toLocaleString("en")}`)], this.tree(proof));
  }

  /** A goal stands as its last command left it. */
  goal(agent, goal) {
    const { text, frame, kind } = this.run.trace;
    const names = (line) => this.run.trace.agent[line] === agent.name && /^(start|abort|suspend|resume|release|stuck)$/.test(kind[line]) && `${text[line]} `.includes(` ${goal.text} `);
    let line = countUpTo(frame, this.page.frame) - 1;
    while (line >= 0 && !names(line)) line--;
    if (line >= 0) return this.line(line);
    const name = qualified(agent.name, goal.text);
    this.show([h("code", clipped(name))], h("p.text", `It is ${goal.status}, and has had no plan. ${goal.because}`), this.command(name));
  }

  missing(question) {
    return [
      nothing("This is too frequent for the page to hold every proof; a page made with --from and --until, or with more --proofs, has it."),
      question && this.command(question),
    ];
  }

  command(question) {
    const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
    return h("pre", `bdi why ${quoted(this.run.journal)} ${quoted(question)} --at ${this.run.frames.at[this.page.frame]}`);
  }

  show(heading, ...content) {
    fill(this.panel, h("div.heading", heading), content).scrollTop = 0;
  }

  link(text, click) {
    return h("button.link", { click: (event) => (event.preventDefault(), click()) }, clipped(text));
  }

  tree({ nodes }) {
    const open = new Set([0]);
    let shown = 1;
    for (const id of open) {
      shown += nodes[id].children?.length ?? 0;
      for (const child of nodes[id].children ?? []) {
        if (shown + open.size + (nodes[child].children?.length ?? 0) <= OPEN_AT_FIRST) open.add(child);
      }
    }
    const branch = (id) => {
      const node = nodes[id];
      const label = h("span.node",
        h(`span.sign.${node.holds ? "holds" : "lacks"}`, { role: "img", "aria-label": node.holds ? "holds" : "does not hold" }, node.holds ? "✓" : "✗"),
        h("span.what",
          h("code", clipped(node.text, 5000)), " ", node.model && chip("model", "rests on a model"), " ",
          node.note && h("span.dim", node.note), " ",
          node.line && this.link("source", () => this.page.showSource(node)),
        ),
      );
      if (!node.children && !node.more) return h("div.leaf", label);
      return folded(label, () => [(node.children ?? []).map(branch), andMore(node.more, "; bdi why shows them all")], open.delete(id));
    };
    return h("div.proof", branch(0));
  }
}
