// What can be plotted: each number that has one value at a time, and each output.

const SERIES_IN_A_PLOT = 6;
const WORDS_IN_A_PLOT = 8;
const BUCKETS = 700;

const isNumeric = (column) => column.numeric;

/** Plots, the likeliest to matter first. A series has the frames at which its value changes. */
function plotsOf(run) {
  const relations = run.agents.flatMap((agent) => [...agent.relations, ...agent.outputs]);
  const plots = relations.flatMap((relation) =>
    relation.columns.flatMap((_, column) => plotsOfColumn(relation, column)),
  );
  const rank = (plot) => (plot.varies ? 0 : 2) + (plot.relation.declared === false ? 1 : 0);
  return plots.sort((a, b) => rank(a) - rank(b));
}

function plotsOfColumn(relation, column) {
  const { columns, spans } = relation;
  const hasLatest = columns.some((each) => each.latest);
  const isValue = (each) => (hasLatest ? each.latest : isNumeric(each));
  if (!isValue(columns[column]) || !(isNumeric(columns[column]) || relation.isOutput)) return [];
  const texts = spans.columns[column];
  const words = isNumeric(columns[column]) ? null : [...new Set(texts)].sort();
  if (words?.length > WORDS_IN_A_PLOT) return [];
  const keys = columns.flatMap((each, i) => (isValue(each) ? [] : [spans.columns[i]]));
  const byKey = new Map();
  for (let i = 0; i < spans.size; i++) {
    const label = keys.map((values) => values[i]).join(", ");
    if (!byKey.has(label)) byKey.set(label, { label, frames: [], values: [], end: -1 });
    const series = byKey.get(label);
    if (series.end > spans.first[i]) return []; // several at once: a set, not a quantity
    if (series.end >= 0 && series.end < spans.first[i]) extend(series, series.end, null);
    extend(series, spans.first[i], words ? words.indexOf(texts[i]) : Number(texts[i]));
    series.end = spans.end[i];
  }
  const all = [...byKey.values()];
  for (const series of all) if (series.end < Infinity) extend(series, series.end, null);
  const plots = [];
  for (let i = 0; i < all.length; i += SERIES_IN_A_PLOT) {
    const series = all.slice(i, i + SERIES_IN_A_PLOT);
    const varies = series.some((each) => each.values.filter((v) => v !== null).length > 1);
    const unit = relation.isOutput ? "output" : relation.declared ? columns[column].name : "derived";
    plots.push({ relation, series, words, varies, unit, name: qualified(relation.agent.name, relation.name) });
  }
  return plots;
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
    for (const kept of [...new Set([first, low, high, gap, i - 1])].sort((a, b) => a - b)) {
      xs.push(x[frames[kept]]);
      ys.push(values[kept]);
    }
  }
  if (to > from) {
    xs.push(x[to]);
    ys.push(valueAt(series, to));
  }
  return [xs, ys];
}
