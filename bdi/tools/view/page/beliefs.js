// What is believed at the current frame, with where each fact came from; then the outputs.

const FACTS_OF_A_RELATION = 12;
const FACTS_IN_ALL = 200;
const SORTED_UP_TO = 2000;

const naturally = new Intl.Collator("en", { numeric: true }).compare;

/** A fact's source, its trust, and the time and cycle of its last write. */
function provenanceOf(run, relation, span) {
  const [micros, cycle] = span.earlier || [run.frames.at[span.first] * 1e6, run.frames.cycle[span.first]];
  return { source: span.source, trust: relation.agent.trusts[span.source], at: micros / 1e6, cycle };
}

class BeliefList {
  constructor(run, page) {
    Object.assign(this, { run, page });
    // What never changes comes last.
    const isConstant = (relation) => Number(relation.spans.columns.source.every((source) => source === "fact"));
    for (const agent of run.agents) agent.relations.sort((a, b) => isConstant(a) - isConstant(b));
    byId("beliefs-filter").addEventListener("input", () => this.update(page.frame));
  }

  update(frame) {
    const wanted = byId("beliefs-filter").value.toLowerCase();
    const rows = [];
    let [room, hidden] = [FACTS_IN_ALL, 0];
    for (const agent of this.run.agents) {
      const before = rows.length;
      for (const relation of [...agent.outputs, ...agent.relations]) {
        let found = relation.spans.indexesAt(frame);
        if (wanted) found = found.filter((i) => this.searchable(relation, i).includes(wanted));
        const shown = this.ordered(relation, found).slice(0, Math.min(room, wanted ? room : FACTS_OF_A_RELATION));
        room -= shown.length;
        rows.push(...shown.map((i) => this.row(relation, i, frame)));
        if (shown.length) rows.push(andMore(found.length - shown.length, ` of ${relation.name}; filter to see them`));
        else hidden += found.length;
      }
      if (agent.name && rows.length > before) rows.splice(before, 0, h("h3", agent.name));
    }
    refill(byId("beliefs"), rows.length ? rows : nothing("Nothing to list."), andMore(hidden, "; filter to see them"));
  }

  searchable(relation, i) {
    return `${qualified(relation.agent.name, factText(relation, i))} ${relation.spans.columns.source[i]}`.toLowerCase();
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
    const isGuessed = source.startsWith("model") || this.run.proofs[span.proof]?.nodes[0].model;
    const text = factText(relation, i);
    const details = isDerived ? [] : [trust < 1 && `trust ${trust}`, clock(at)];
    return row(`fact.${span.first === frame && !isDerived ? "fresh" : ""}`, qualified(relation.agent.name, clipped(text)), () => this.page.selectFact(relation, i),
      h("span.what", relation.isOutput && chip("running", "output"), h("code", clipped(text))),
      chip(isGuessed ? "model" : isDerived ? "derived" : "quiet", isDerived ? "derived" : clipped(source || "earlier", 40)),
      !isDerived && h("span.dim", details.filter(Boolean).join(" · ")),
    );
  }
}
