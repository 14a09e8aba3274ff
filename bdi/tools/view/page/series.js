// What can be plotted: each number that has one value at a time, and each output.

const SERIES_IN_A_PLOT = 6;
const WORDS_IN_A_PLOT = 8;
const BUCKETS = 700;

const isNumeric = (column) => column.numeric;

/** One column of a relation as series, one for each key. A series has the frames at which its value changes. */
class Quantity {
  constructor(relation, column) {
    const { columns } = relation;
    const hasLatest = columns.some((each) => each.latest);
    const isValue = (each) => (hasLatest ? each.latest : isNumeric(each));
    Object.assign(this, { relation, column, taken: 0, byKey: new Map(), plots: [] });
    this.keys = [...columns.keys()].filter((i) => !isValue(columns[i]));
    this.words = isNumeric(columns[column]) ? null : [...new Set(relation.spans.columns[column])].sort();
    this.fits = isValue(columns[column]) && (!this.words || relation.isOutput);
  }

  /** Takes in the spans that have come since the last time. */
  grow() {
    const { spans } = this.relation;
    for (; this.fits && this.taken < spans.size; this.taken++) this.add(spans, this.taken);
    if (!this.fits) return [];
    for (const series of this.byKey.values()) {
      if (spans.end[series.span] < Infinity) extend(series, spans.end[series.span], null);
    }
    for (const plot of this.plots) plot.varies ||= plot.series.some((each) => each.values.length > 2 || each.values[1] != null);
    return this.plots;
  }

  add(spans, i) {
    const label = this.keys.map((column) => spans.columns[column][i]).join(", ");
    const series = this.byKey.get(label) ?? this.begin(label);
    const [text, end] = [spans.columns[this.column][i], spans.end[series.span]];
    if (this.words && !this.words.includes(text)) this.words.push(text);
    // Several at once make a set, not a quantity.
    if (end > spans.first[i] || this.words?.length > WORDS_IN_A_PLOT) this.fits = false;
    if (end < spans.first[i]) extend(series, end, null);
    extend(series, spans.first[i], this.words ? this.words.indexOf(text) : Number(text));
    series.span = i;
  }

  begin(label) {
    const { relation, column, words, plots } = this;
    if (this.byKey.size % SERIES_IN_A_PLOT === 0) {
      const unit = relation.isOutput ? "output" : relation.declared ? relation.columns[column].name : "derived";
      const name = qualified(relation.agent.name, relation.name);
      plots.push({ id: `${name} ${column} ${plots.length}`, relation, series: [], words, unit, name });
    }
    const series = { label, frames: [], values: [], span: -1 };
    plots.at(-1).series.push(series);
    this.byKey.set(label, series);
    return series;
  }
}

/** Plots, the likeliest to matter first. `known` keeps each relation's quantities from call to call. */
function plotsOf(run, known) {
  const plots = run.agents.flatMap((agent) => [...agent.relations.filter(isOwn), ...agent.outputs]).flatMap((relation) => {
    if (!known.has(relation)) known.set(relation, relation.columns.map((_, column) => new Quantity(relation, column)));
    return known.get(relation).flatMap((quantity) => quantity.grow());
  });
  const rank = (plot) => (plot.varies ? 0 : 2) + (plot.relation.declared === false ? 1 : 0);
  return plots.sort((a, b) => rank(a) - rank(b));
}

function extend(series, frame, value) {
  if (series.values.at(-1) === value) return;
  series.frames.push(frame);
  series.values.push(value);
}

const valueAt = (series, frame) => series.values[countUpTo(series.frames, frame) - 1] ?? null;

/** The points from one frame to another. Where they crowd, the extremes and the last are kept. */
function pointsOf(series, x, from, to) {
  const { frames, values } = series;
  const [xs, ys] = [[x[from]], [valueAt(series, from)]];
  const add = (frame, value) => (xs.push(x[frame]), ys.push(value));
  const width = (x[to] - x[from]) / BUCKETS;
  const stop = countUpTo(frames, to - 1);
  for (let i = countUpTo(frames, from); i < stop; ) {
    const edge = x[frames[i]] + width;
    let [first, low, high, gap] = [i, i, i, i];
    do {
      if (values[i] === null) gap = i;
      else {
        if (values[low] === null || values[i] < values[low]) low = i;
        if (values[high] === null || values[i] > values[high]) high = i;
      }
    } while (++i < stop && x[frames[i]] < edge);
    const after = Math.min(gap + 1, i - 1); // so that a gap is no wider than it was
    for (const kept of [...new Set([first, low, high, gap, after, i - 1])].sort((a, b) => a - b)) {
      add(frames[kept], values[kept]);
    }
  }
  if (to > from) add(to, valueAt(series, to));
  return [xs, ys];
}

/** Draws a series as steps. A value is drawn for as long as it stood, and one that ends at once as a tick. */
function steps(plot, index) {
  const [xs, ys, stroke] = [plot.data[0], plot.data[index], new Path2D()];
  let [left, top] = [0, null];
  ys.forEach((value, i) => {
    if (value === undefined) return; // a point of another series
    const x = plot.valToPos(xs[i], "x", true);
    if (top !== null) stroke.lineTo(value === null ? Math.max(x, left + 2 * uPlot.pxRatio) : x, top);
    const y = value === null ? null : plot.valToPos(value, "y", true);
    if (y !== null) top === null ? stroke.moveTo((left = x), y) : stroke.lineTo(x, y);
    top = y;
  });
  if (top !== null) stroke.lineTo(Math.max(plot.valToPos(xs.at(-1), "x", true), left + 2 * uPlot.pxRatio), top);
  return { stroke, fill: null, clip: null };
}
