// The program, with a mark at each step where a plan stands.

const SOURCE_LINES = 600; // in the page at a time

/** The text of a span, or of its first line. Columns count characters, not UTF-16 units. */
function excerpt(run, span) {
  const characters = [...(run.sources[span.file]?.[span.line - 1] ?? []).map(([, text]) => text).join("")];
  const isOneLine = span.end_line === span.line;
  return clipped(characters.slice(span.column - 1, isOneLine ? span.end_column - 1 : undefined).join("") + (isOneLine ? "" : " …"));
}

class Source {
  constructor(page) {
    Object.assign(this, { page, panel: byId("source") });
  }

  load(run) {
    Object.assign(this, { run, file: Object.keys(run.sources)[0], first: 0, target: null, shown: "" });
  }

  /** Stays at that place until the frame changes; then it follows the plans again. */
  point(place) {
    this.target = { file: place.file, line: place.line, frame: this.page.frame };
  }

  update(frame) {
    const marks = this.run.agents.flatMap((agent) => {
      const states = new Map(agent.plans.at(frame).map((plan) => [plan.id, plan.state]));
      return agent.places.at(frame).flatMap(({ id, first, tasks }) => tasks.map((task) => ({ ...task.span, since: first, tone: tone(states.get(id)) })));
    });
    const isPointed = this.target?.frame === frame;
    const focus = isPointed ? this.target : marks.reduce((a, b) => (a?.since >= b.since ? a : b), null);
    if (focus && Object.hasOwn(this.run.sources, focus.file)) this.file = focus.file;
    const lines = this.run.sources[this.file];
    if (focus && (focus.line <= this.first || focus.line > this.first + SOURCE_LINES)) {
      this.first = Math.max(focus.line - SOURCE_LINES / 2, 0);
    }
    const shown = JSON.stringify([this.file, this.first, marks, isPointed && focus]);
    if (shown === this.shown) return;
    this.shown = shown;
    const byLine = new Map();
    for (const mark of marks.filter((each) => each.file === this.file)) {
      byLine.set(mark.line, (byLine.get(mark.line) ?? new Map()).set(mark.column, mark));
    }
    const rows = lines.slice(this.first, this.first + SOURCE_LINES).map((pieces, i) => {
      const number = this.first + i + 1;
      return this.line(number, pieces, [...(byLine.get(number)?.values() ?? [])], isPointed && number === focus.line);
    });
    const jump = (text, line) => link(text, () => this.page.showSource({ file: this.file, line }));
    fill(this.panel, this.files(), this.first > 0 && jump("earlier lines", this.first), h("div.code", rows),
      this.first + SOURCE_LINES < lines.length && jump("later lines", this.first + SOURCE_LINES + 1));
    if (focus) reveal(this.panel, rows[focus.line - this.first - 1]);
  }

  files() {
    return h("div.files", Object.keys(this.run.sources).map((file) =>
      h("button.plain", { "aria-pressed": String(file === this.file), click: () => this.page.showSource({ file, line: 1 }) }, file)));
  }

  line(number, pieces, marks, isPointed) {
    let column = 1;
    const parts = pieces.map(([colour, text]) => {
      const mark = marks.find((each) => each.column <= column && (each.end_line > number || column < each.end_column));
      column += [...text].length;
      return mark ? h(`mark.${mark.tone}`, text) : colour ? h(`span.${colour}`, text) : text;
    });
    return h(`div.source-line.${marks.length ? `stands.${marks[0].tone}` : ""}.${isPointed ? "pointed" : ""}`, h("span.number", String(number)), h("code", parts));
  }
}
