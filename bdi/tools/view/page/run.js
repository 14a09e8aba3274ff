// A recording, put together from its parts. A saved page has one part; a live one is sent more, and drops the oldest frames.

const TRACKS = ["focus", "goals", "plans", "places", "calls", "spent", "brief", "stale"];
const LINE_PARTS = ["frame", "kind", "agent", "text", "note", "proof", "plan", "exchange", "parts"];

class Run {
  frames = { at: [], cycle: [], step: [] };
  trace = Object.fromEntries(LINE_PARTS.map((name) => [name, []]));
  agents = [];
  exchanges = new Map();
  standing = []; // the goals and plans whose commands came before frame 0, with their proofs
  sources = Object.create(null);
  base = 0;
  planChanges = 0;

  constructor(part) {
    this.append(part);
  }

  get last() {
    return this.frames.at.length - 1;
  }

  get relations() {
    return this.agents.flatMap((agent) => [...agent.outputs, ...agent.relations]);
  }

  /** What it has to hold, in frames, lines and spans. */
  get weight() {
    return this.relations.reduce((sum, { spans }) => sum + spans.size, this.last + this.trace.kind.length);
  }

  append({ run, frames, agents, trace, exchanges, standing, proofs, sources }) {
    const proofOf = (number) => proofs[number] ?? null;
    Object.assign(this, run);
    Object.assign(this.sources, sources);
    pushAll(this.frames.at, summed(frames.micros).map((micros) => micros / 1e6));
    pushAll(this.frames.cycle, summed(frames.cycle));
    pushAll(this.frames.step, summed(frames.step));
    pushAll(this.standing, standing.map((each) => ({ ...each, proof: proofOf(each.proof) })));
    for (const agent of agents) this.appendAgent(agent, proofOf);
    for (const { entries, ...about } of exchanges) {
      if (!this.exchanges.has(about.number)) this.exchanges.set(about.number, { ...about, entries: [] });
      pushAll(this.exchanges.get(about.number).entries, entries.map((entry) => ({ ...entry, frame: entry.frame - this.base })));
    }
    const lines = { ...trace, frame: summed(trace.frame, -this.base), proof: trace.proof.map(proofOf) };
    for (const name of LINE_PARTS) pushAll(this.trace[name], lines[name]);
  }

  appendAgent({ name, relations, outputs, trusts, ...rest }, proofOf) {
    if (!this.agentNamed(name)) {
      const tracks = Object.fromEntries(TRACKS.map((each) => [each, new Track()]));
      this.agents.push({ name, relations: [], outputs: [], trusts: new Map(), ...tracks });
    }
    const agent = this.agentNamed(name);
    for (const [source, trust] of Object.entries(trusts)) agent.trusts.set(source, trust);
    for (const [part, value] of Object.entries(rest)) {
      if (TRACKS.includes(part)) agent[part].append(value, this.base);
      else agent[part] = value;
    }
    if (rest.plans || rest.calls) this.planChanges++;
    for (const [known, sent] of [[agent.relations, relations], [agent.outputs, outputs]]) {
      for (const { spans, ...about } of sent) {
        let relation = known.find(({ id }) => id === about.id);
        if (!relation) known.push((relation = { agent, isOutput: sent === outputs, spans: new Track() }));
        const [earlier, proof] = [spans.earlier ?? spans.length.map(() => 0), spans.length.map((_, i) => proofOf(spans.proof?.[i]))];
        Object.assign(relation, about).spans.append({ ...spans, earlier, proof }, this.base);
      }
    }
  }

  /** Forgets the frames before `cut`, which becomes frame 0. */
  drop(cut) {
    const { trace, frames } = this;
    const lines = countUpTo(trace.frame, cut - 1);
    this.keepStanding(cut, lines);
    for (const { spans } of this.relations) {
      for (const i of spans.indexesAt(cut)) spans.columns.earlier[i] ||= [frames.at[spans.first[i]] * 1e6, frames.cycle[spans.first[i]]];
      spans.drop(cut);
    }
    for (const agent of this.agents) for (const name of TRACKS) agent[name].drop(cut);
    for (const name in frames) frames[name] = frames[name].slice(cut);
    for (const name in trace) trace[name] = trace[name].slice(lines);
    trace.frame = trace.frame.map((frame) => frame - cut);
    for (const [number, exchange] of this.exchanges) {
      exchange.entries = exchange.entries.filter((entry) => (entry.frame -= cut) >= 0);
      if (!exchange.entries.length) this.exchanges.delete(number);
    }
    this.base += cut;
  }

  keepStanding(cut, lines) {
    const { kind, agent, plan, proof } = this.trace;
    const goals = new Map(this.agents.flatMap((each) => each.plans.at(cut).map(({ id, goal }) => [`${each.name} ${id}`, goal])));
    const wanted = new Set(this.agents.flatMap((each) => each.goals.at(cut).map(({ text }) => `${each.name} ${text}`)));
    const byGoal = new Map(this.standing.map((each) => [`${each.agent} ${each.goal}`, each]));
    for (let line = 0; line < lines; line++) {
      const goal = kind[line] === "start" && goals.get(`${agent[line]} ${plan[line]}`);
      if (goal) byGoal.set(`${agent[line]} ${goal}`, { agent: agent[line], goal, plan: plan[line], proof: proof[line] });
    }
    this.standing = [...byGoal].flatMap(([key, each]) => (wanted.has(key) ? [each] : []));
  }

  agentNamed(name) {
    return this.agents.find((agent) => agent.name === name);
  }

  /** The numbers of a frame's lines. */
  linesOf(frame) {
    const from = countUpTo(this.trace.frame, frame - 1);
    return Array.from({ length: countUpTo(this.trace.frame, frame) - from }, (_, i) => from + i);
  }

  /** The last line, up to and with `line`, that fits; or -1. */
  lineBefore(line, fits) {
    while (line >= 0 && !fits(line)) line--;
    return line;
  }

  lastLineOf(frame) {
    return countUpTo(this.trace.frame, frame) - 1;
  }

  /** The frame in which the frame's cycle ended. Those after it only let time pass, or end the run. */
  endOfCycle(frame) {
    return countUpTo(this.frames.cycle, this.frames.cycle[frame] - 1);
  }

  /** The frame of `{at}` or `{cycle, step}`: -1 before the first, and the last after it. */
  frameOf({ at, cycle, step }) {
    const { frames } = this;
    if (cycle === undefined) return countUpTo(frames.at, at + 5e-7) - 1;
    const frame = countUpTo(frames.cycle, cycle) - 1;
    if (frame < 0 || frames.cycle[frame] < cycle) return frame;
    return Math.max(this.endOfCycle(frame), Math.min(frame, countUpTo(frames.step, step ?? -1) - 1));
  }

  covers({ at, cycle }) {
    const [values, wanted] = cycle === undefined ? [this.frames.at, at] : [this.frames.cycle, cycle];
    return (values[0] < wanted || this.frames.step[0] === 0) && wanted <= values.at(-1);
  }
}

const qualified = (agent, text) => (agent ? `${agent}.${text}` : text);
const term = (name, args) => (args.length ? `${name}(${args.join(", ")})` : name);
const isOwn = ({ name }) => !name.startsWith("sent "); // those repeat the outputs
const valuesOf = (relation, i) => relation.columns.map((_, column) => relation.spans.columns[column][i]);

function factText(relation, i) {
  const values = valuesOf(relation, i);
  return relation.isOutput ? `${term(relation.name, values.slice(0, -1))} = ${values.at(-1)}` : term(relation.name, values);
}

/** What stays the same while its value changes: `level("north", _)`, or an output with its keys. */
function factKey(relation, i) {
  const values = valuesOf(relation, i);
  return term(relation.name, relation.isOutput ? values.slice(0, -1) : values.map((value, column) => (relation.columns[column].latest ? "_" : value)));
}

// Colour is for what needs a person, and for what went wrong.
const TONES = Object.fromEntries(
  Object.entries({
    running: "resuming running",
    suspended: "suspending suspended held aborting",
    needs: "pending confirm gaps gap missing stale pause",
    fault: "impossible stuck never breach refuse bad unavailable malformed fail error",
  }).flatMap(([tone, words]) => words.split(" ").map((word) => [word, tone])),
);

/** The colour that goes with a kind of record, a state or a verdict. */
const tone = (word) => (Object.hasOwn(TONES, word) ? TONES[word] : "quiet");

function lineTone({ trace: { kind, text } }, line) {
  return kind[line] === "abort" && text[line].endsWith("(Unreachable)") ? "fault" : tone(kind[line]);
}

function statusChip(status, because, isFault) {
  const colour = isFault ? "fault" : ["awaiting a person", "paused"].includes(status) ? "needs" : "quiet";
  return chip(colour, clipped(because ? `${status}: ${because}` : status, 120));
}
