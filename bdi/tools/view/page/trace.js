// The trace around the current frame. Only a window of it is in the page at a time.

const LINES_AROUND = 40;

class TraceList {
  constructor(run, page) {
    Object.assign(this, { run, page, list: byId("trace") });
    this.filter("");
    byId("trace-filter").addEventListener("input", ({ target }) => {
      this.filter(target.value.toLowerCase());
      this.update(page.frame);
    });
  }

  filter(wanted) {
    const { text, note, agent, frame } = this.run.trace;
    const fits = (line) => `${agent[line]} ${text[line]} ${note[line]}`.toLowerCase().includes(wanted);
    this.lines = Int32Array.from(text.keys()).filter((line) => !wanted || fits(line));
    this.frames = Float64Array.from(this.lines).map((line) => frame[line]);
  }

  /** The nearest frame in that direction that has a line. */
  neighbour(frame, direction) {
    const found = this.frames[direction > 0 ? countUpTo(this.frames, frame) : countUpTo(this.frames, frame - 1) - 1];
    return found ?? frame;
  }

  update(frame) {
    const { selected } = this.page;
    const isSelected = this.run.trace.frame[selected] === frame;
    this.draw(isSelected ? countUpTo(this.lines, selected) : countUpTo(this.frames, frame));
  }

  /** Draws the window in which that many lines come before the middle. */
  draw(middle) {
    const [from, to] = [Math.max(middle - LINES_AROUND, 0), Math.min(middle + LINES_AROUND, this.lines.length)];
    const rows = Array.from(this.lines.subarray(from, to), (line) => this.row(line));
    const pager = (count, word, next) => count > 0 && row("pager", word, () => this.draw(next), `${counted(count, "line")} ${word}`);
    refill(this.list, pager(from, "earlier", from), rows.length ? rows : nothing("Nothing to list."), pager(this.lines.length - to, "later", to));
    reveal(this.list, rows[Math.max(middle - from - 1, 0)]);
  }

  row(line) {
    const { kind, text, note, agent, frame } = this.run.trace;
    const { at } = this.run.frames;
    const tense = frame[line] === this.page.frame ? "now" : frame[line] > this.page.frame ? "future" : "";
    const classes = `line.${tense}.${tone(kind[line])}.${line === this.page.selected ? "selected" : ""}`;
    return row(classes, line, () => this.page.selectLine(line),
      h("span.time", clock(at[frame[line]])),
      h("span.what", agent[line] && chip("quiet", agent[line]), h("code", clipped(text[line])), " ", h("span.dim", clipped(note[line]))),
    );
  }
}
