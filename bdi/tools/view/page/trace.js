// The trace around the current frame. Only a window of it is in the page at a time.

const LINES_AROUND = 40;

/** The words of a filter, each of which a line must have. */
const wordsOf = (field) => field.value.toLowerCase().split(/\s+/).filter(Boolean);

class TraceList {
  constructor(page) {
    Object.assign(this, { page, list: byId("trace") });
    byId("trace-filter").addEventListener("input", () => {
      this.load(this.run);
      this.update(page.frame);
      page.noteAddress();
    });
  }

  load(run) {
    Object.assign(this, { run, words: wordsOf(byId("trace-filter")), lines: [], frames: [], seen: 0, middle: -1 });
    this.grow();
  }

  grow() {
    const { text, note, agent, frame } = this.run.trace;
    for (let line = this.seen; line < text.length; line++) {
      const said = this.words.length ? `${agent[line]} ${text[line]} ${note[line]}`.toLowerCase() : "";
      if (!this.words.every((word) => said.includes(word))) continue;
      this.lines.push(line);
      this.frames.push(frame[line]);
    }
    this.seen = text.length;
  }

  /** The nearest frame in that direction that has a line. */
  neighbour(frame, direction) {
    const found = this.frames[direction > 0 ? countUpTo(this.frames, frame) : countUpTo(this.frames, frame - 1) - 1];
    return found ?? frame;
  }

  update(frame) {
    const { line } = this.page.pick ?? {};
    const middle = line === undefined ? countUpTo(this.frames, frame) : countUpTo(this.lines, line);
    // A live run that adds no line here leaves the list where its reader has scrolled it.
    if (middle !== this.middle || !this.page.follows) this.draw((this.middle = middle), true);
    else if (this.list.querySelector(".now, .future, .selected")) this.draw(this.drawn, false);
  }

  /** Draws the window in which that many lines come before the middle. */
  draw(middle, scrolls) {
    const [from, to] = [Math.max(middle - LINES_AROUND, 0), Math.min(middle + LINES_AROUND, this.lines.length)];
    const rows = this.lines.slice(from, to).map((line) => this.row(line));
    const pager = (count, word, next) => count > 0 && row("pager", word, () => this.draw(next, true), `${counted(count, "line")} ${word}`);
    const none = nothing(this.words.length ? "No line fits the filter." : "Nothing to list.");
    refill(this.list, pager(from, "earlier", from), rows.length ? rows : none, pager(this.lines.length - to, "later", to));
    this.drawn = middle;
    const nearest = this.list.querySelectorAll(".line")[Math.max(middle - from - 1, 0)];
    if (!scrolls || !nearest) return;
    reveal(this.list, nearest);
    if (this.list.contains(document.activeElement)) return;
    for (const each of this.list.querySelectorAll(".row")) each.tabIndex = each === nearest ? 0 : -1;
  }

  row(line) {
    const { text, note, agent, frame, kind } = this.run.trace;
    const { at } = this.run.frames;
    const tense = frame[line] === this.page.frame ? "now" : frame[line] > this.page.frame ? "future" : "";
    const marks = [tense, lineTone(this.run, line), COMMAND.test(kind[line]) && "command", line === this.page.pick?.line && "selected"];
    return row(`line.${marks.filter(Boolean).join(".")}`, line, () => this.page.selectLine(line),
      h("span.time", clock(at[frame[line]])),
      h("span.what", agent[line] && chip("quiet", agent[line]), h("code", clipped(text[line])), " ", h("span.dim", clipped(note[line]))),
    );
  }
}
