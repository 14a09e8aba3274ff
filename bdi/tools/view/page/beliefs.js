// What is believed at the current frame, with where each fact came from. Lost readings and the outputs come first.

const FACTS_OF_A_RELATION = 12;
const FACTS_IN_ALL = 200;
const SORTED_UP_TO = 2000;

const naturally = new Intl.Collator("en", { numeric: true }).compare;

/** A fact's source, its trust, and the time and cycle of its last write. */
function provenanceOf(run, relation, span) {
  const [micros, cycle] = span.earlier || [run.frames.at[span.first] * 1e6, run.frames.cycle[span.first]];
  return { source: span.source, trust: relation.agent.trusts.get(span.source), at: micros / 1e6, cycle };
}

class BeliefList {
  constructor(page) {
    this.page = page;
    byId("beliefs-filter").addEventListener("input", () => this.update(page.frame));
  }

  load(run) {
    this.run = run;
    // What never changes comes last.
    const isConstant = ({ spans }) => Number(spans.size > 0 && spans.columns.source.every((source) => source === "fact"));
    for (const agent of run.agents) agent.relations.sort((a, b) => isConstant(a) - isConstant(b));
  }

  update(frame) {
    const words = wordsOf(byId("beliefs-filter"));
    const fits = (text) => words.every((word) => text.toLowerCase().includes(word));
    const rows = [];
    let [room, hidden] = [FACTS_IN_ALL, 0];
    for (const agent of this.run.agents) {
      const before = rows.length;
      const named = ({ text }) => fits(qualified(agent.name, text));
      pushAll(rows, agent.stale.at(frame).filter(named).map((span) => this.lost(agent, span)));
      for (const relation of [...agent.outputs, ...agent.relations.filter(isOwn)]) {
        let found = relation.spans.indexesAt(frame);
        if (relation.safe && !found.length && named({ text: `output ${relation.name}` })) rows.push(this.unwritten(relation));
        if (words.length) found = found.filter((i) => fits(this.searchable(relation, i)));
        const shown = this.ordered(relation, found).slice(0, Math.min(room, words.length ? room : FACTS_OF_A_RELATION));
        room -= shown.length;
        rows.push(...shown.map((i) => this.row(relation, i, frame)));
        if (shown.length) rows.push(andMore(found.length - shown.length, ` of ${relation.name}; filter to see them`));
        else hidden += found.length;
      }
      pushAll(rows, this.passing(agent, frame).filter(named).slice(-FACTS_OF_A_RELATION).map((fact) => this.gone(agent, fact)));
      if (agent.name && rows.length > before) rows.splice(before, 0, h("h3", agent.name));
    }
    const none = nothing(words.length ? "No belief fits the filter." : "Nothing to list.");
    refill(byId("beliefs"), rows.length ? rows : none, andMore(hidden, "; filter to see them"));
  }

  /** The facts that came and went in this step, up to the frame. */
  passing(agent, frame) {
    const { step } = this.run.frames;
    const began = Math.max(countUpTo(step, step[frame] - 1), 1);
    const within = ({ first }) => {
      const to = countUpTo(first, frame);
      const from = Math.max(countUpTo(first, began - 1), to - SORTED_UP_TO);
      return Array.from({ length: Math.max(to - from, 0) }, (_, i) => from + i);
    };
    const facts = within(agent.brief).map((i) => agent.brief.span(i)).filter(isOwn);
    for (const relation of agent.relations.filter(isOwn)) {
      const ended = within(relation.spans).filter((i) => relation.spans.end[i] <= frame);
      const held = new Set(ended.length ? relation.spans.indexesAt(frame).map((i) => factText(relation, i)) : []);
      const gone = ended.map((i) => ({ text: factText(relation, i), first: relation.spans.first[i], key: factKey(relation, i) }));
      pushAll(facts, gone.filter(({ text }) => !held.has(text)));
    }
    return [...new Map(facts.map((fact) => [fact.text, fact])).values()];
  }

  gone(agent, { text, first, key = text }) {
    const pick = () => (this.page.seek(first), this.page.select({ kind: "fact", agent: agent.name, text: key }));
    return row("fact.gone", `gone ${qualified(agent.name, clipped(text))}`, pick,
      h("span.what", h("code", clipped(text))), h("span.dim", `came and went, from cycle ${this.run.frames.cycle[first]}`));
  }

  unwritten({ agent, name, safe }) {
    return row(`fact.${this.page.marks("output", agent.name, name)}`, `output ${agent.name} ${name}`, () => this.page.select({ kind: "output", agent: agent.name, text: name }),
      h("span.what", chip("running", "output"), h("code", clipped(`${name} = ${safe}`))), h("span.dim", "safe, never written"));
  }

  lost(agent, { text, because, first }) {
    return row("fact.lost", `lost ${qualified(agent.name, clipped(text))}`, () => this.page.select({ kind: "fact", agent: agent.name, text }),
      h("span.what", h("code", clipped(text))), chip("needs", clipped(because, 60)), first > 0 && h("span.dim", clock(this.run.frames.at[first])));
  }

  searchable(relation, i) {
    return `${qualified(relation.agent.name, factText(relation, i))} ${relation.isOutput ? "output " : ""}${relation.spans.columns.source[i] || "derived"}`;
  }

  /** By their text if all are shown; else the newest come first. */
  ordered(relation, found) {
    if (found.length > SORTED_UP_TO) return found.reverse();
    const { first } = relation.spans;
    const texts = new Map(found.map((i) => [i, factText(relation, i)]));
    const isCut = found.length > FACTS_OF_A_RELATION;
    return found.sort((a, b) => (isCut && first[b] - first[a]) || naturally(texts.get(a), texts.get(b)));
  }

  row(relation, i, frame) {
    const span = relation.spans.span(i);
    const { source, trust, at } = provenanceOf(this.run, relation, span);
    const isDerived = !source && !relation.isOutput;
    const isGuessed = source.startsWith("model") || span.proof?.nodes[0].model;
    const pick = { kind: relation.isOutput ? "output" : "fact", agent: relation.agent.name, text: factKey(relation, i) };
    const isFresh = span.first === frame && !isDerived && !this.page.follows;
    const details = isDerived ? [] : [trust < 1 && `trust ${trust}`, this.page.clock(at)];
    return row(`fact.${isFresh ? "fresh" : ""}.${this.page.marks(pick.kind, pick.agent, pick.text)}`, `${pick.kind} ${pick.agent} ${clipped(pick.text)}`, () => this.page.select(pick),
      h("span.what", relation.isOutput && chip("running", "output"), h("code", clipped(factText(relation, i)))),
      h(isGuessed ? "span.chip.model" : "span.dim.origin", isDerived ? "derived" : clipped(source || "earlier", 40)),
      h("span.dim.when", details.filter(Boolean).join(" · ")),
    );
  }
}
