// A proof as a tree. Its branches are made as they are opened.
//
// A node has `text`, `note`, `holds` and a function that gives its `children`. A stored proof ends at
// a fact that a plan wrote; `Grounds` leads on from there through the trace.

const OPEN_AT_FIRST = 40; // nodes

/** The node with that number in a stored proof. `leadOn` gives more children for a fact that was written. */
function proofNode(proof, id = 0, leadOn = () => []) {
  const node = proof.nodes[id];
  const children = () => [...(node.children ?? []).map((child) => proofNode(proof, child, leadOn)), ...(node.written ? leadOn(proof.agent, node) : [])];
  return { ...node, children, isLeaf: !node.children?.length && !node.more && !node.written };
}

/** `actions` gives the links that stand after a node. */
function proofTree(root, actions = () => null) {
  const opened = new Map([[root, root.children()]]);
  let room = OPEN_AT_FIRST - opened.get(root).length;
  for (const children of opened.values()) {
    for (const child of children.filter((each) => !each.isLeaf && room > 0)) {
      const below = child.children();
      if (below.length <= room) opened.set(child, below), (room -= below.length || 1);
    }
  }
  const branch = (node) => {
    const inside = h("div.inside");
    const setOpen = (isOpen) => {
      if (isOpen && !inside.hasChildNodes()) fill(inside, (opened.get(node) ?? node.children()).map(branch), andMore(node.more, "; bdi why shows them all"));
      inside.hidden = !isOpen;
      toggle.setAttribute("aria-expanded", isOpen);
    };
    const isLeaf = node.isLeaf || (opened.get(node)?.length === 0 && !node.more);
    const toggle = isLeaf ? h("span.twist") : h("button.twist", { type: "button", "aria-label": `Grounds of ${clipped(node.text, 80)}`, click: () => setOpen(inside.hidden) });
    if (!isLeaf) setOpen(opened.has(node));
    const sign = h(`span.sign.${node.holds ? "holds" : "lacks"}`, { role: "img", "aria-label": node.holds ? "holds" : "does not hold" }, node.holds ? "✓" : "✗");
    const what = h("span.what", h("code", clipped(node.text, 5000)), " ", node.model && chip("model", "rests on a model"), " ",
      node.note && h("span.dim", clipped(node.note, 5000)), " ", actions(node));
    return h("div", h("div.node", toggle, sign, what), !isLeaf && inside);
  };
  return h("div.proof", branch(root));
}

const STOPS = new Set(["abort", "suspend", "fail"]);
const COMMAND = /^(start|abort|suspend|resume|release|stuck|attend|never|breach)$/;
const GATE = /^(call|pending|refuse)$/;
const DEEDS = { call: "asked for it", pending: "asked for it", refuse: "asked for it" };

/** The reasons for the lines of a run's trace. */
class Grounds {
  constructor(run) {
    Object.assign(this, { run, trace: run.trace });
  }

  ofProof(proof) {
    return proofNode(proof, 0, (agent, { text, written }) => {
      const line = this.writeOf(agent, `+${text}`, this.run.frameOf({ cycle: written }));
      return line < 0 ? [] : this.behind(line);
    });
  }

  /** The last line with that text, up to a frame. */
  writeOf(member, wanted, frame) {
    const { text, agent } = this.trace;
    return this.run.lineBefore(this.run.lastLineOf(frame), (line) => text[line] === wanted && agent[line] === member);
  }

  ofLine(line) {
    const { text, note, frame, proof, kind } = this.trace;
    const own = proof[line] && (COMMAND.test(kind[line]) || GATE.test(kind[line])) ? this.ofProof(proof[line]) : null;
    const when = [`at ${clock(this.run.frames.at[frame[line]])}`, note[line]].filter(Boolean).join(" · ");
    const children = () => [...(own?.children() ?? []), ...this.behind(line)];
    return { text: text[line], note: when, holds: true, model: own?.model, more: own?.more, traceLine: line, children };
  }

  /** The plan, the rule or the other agent that made a line. */
  behind(line) {
    const { kind, plan, note, proof, agent } = this.trace;
    if (kind[line] === "start" || kind[line] === "resume" || STOPS.has(kind[line])) return [];
    const passed = proof[line] && !COMMAND.test(kind[line]) && !GATE.test(kind[line]) ? [this.ofProof(proof[line])] : [];
    const found = (earlier) => (earlier < 0 ? [] : [this.ofLine(earlier)]);
    const isOwn = (other) => plan[other] === plan[line] && agent[other] === agent[line];
    if (kind[line] === "output" && note[line].startsWith("safe") && !passed.length) {
      const fits = (other) => (plan[line] === null ? /^(pause|ending|reset)$/.test(kind[other]) : isOwn(other) && STOPS.has(kind[other]));
      return found(this.run.lineBefore(line, fits));
    }
    if (plan[line] === null) return [...passed, ...found(this.tellBehind(line))];
    const start = this.run.lineBefore(line, (other) => kind[other] === "start" && isOwn(other));
    const earlier = this.run.standing.find((each) => each.plan === plan[line] && each.agent === agent[line]);
    const begun = start >= 0 ? found(start) : earlier?.proof ? [this.ofProof(earlier.proof)] : [];
    if (/^(done|interrupt)$/.test(kind[line])) return begun;
    const { plans } = this.run.agentNamed(agent[line]);
    const span = plans.columns.id.lastIndexOf(plan[line]);
    const writer = span < 0 ? "a plan" : `${plans.columns.text[span]} for ${plans.columns.goal[span]}`;
    return [{ text: `${writer} ${DEEDS[kind[line]] ?? "wrote it"}`, holds: true, children: () => [...passed, ...begun] }];
  }

  /** Whether the line `told` is what the line `tell` did in its receiver. */
  delivers(tell, told) {
    const { kind, agent, text, note, parts } = this.trace;
    if (kind[tell] !== "tell" || parts[tell].to !== agent[told] || !note[told].includes(`agent:${agent[tell]}`)) return false;
    const { to, belief, retract } = parts[tell];
    if (retract) return kind[told] === "forget" && text[told].split("(")[0] === `-${belief}`;
    return text[told] === `+${text[tell].slice(`tell ${to} `.length)}`;
  }

  /** A `tell` is delivered in the next cycle. */
  tellBehind(line) {
    const { note, frame } = this.trace;
    if (!note[line].includes("agent:")) return -1;
    return this.run.linesOf(frame[line] - 1).findLast((other) => this.delivers(other, line)) ?? -1;
  }

  receiptOf(line) {
    return this.run.linesOf(this.trace.frame[line] + 1).find((other) => this.delivers(line, other)) ?? -1;
  }
}
