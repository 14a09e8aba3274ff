// The lanes and the plots, on one axis of time or of cycles, with a line at the current frame.

const PLOTS_AT_FIRST = 8;
const PLOTS_ON_OFFER = 1000;
const LANES_IN_A_CANVAS = 40;
const VALUE_AXIS = 64;
const RIGHT_MARGIN = 80; // holds the reason for a plan's end in the last frame
const TIME_STEPS = [1e-6, 1e-5, 1e-4, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30]
  .concat([1, 2, 5, 10, 15, 30].map((minutes) => minutes * 60))
  .concat([1, 2, 3, 6, 12, 24, 48, 120, 240, 1200, 2400, 12e3, 12e4, 12e5, 12e7].map((hours) => hours * 3600));
const CYCLE_STEPS = [1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7].flatMap((n) => [n, 2 * n, 5 * n]);

class Charts {
  constructor(run, page) {
    Object.assign(this, { run, page, lanes: lanesOf(run), plots: plotsOf(run), drawn: [], frame: 0 });
    const varying = this.plots.filter((plot) => plot.varies);
    this.shown = (varying.length ? varying : this.plots).slice(0, PLOTS_AT_FIRST);
    const lasts = (bar) => run.frames.at[bar.end] > run.frames.at[bar.first];
    const takesTime = this.lanes.some((lane) => lane.bars.some(lasts)) || varying.length > 0;
    this.setAxis(takesTime && run.frames.at[run.last] > run.frames.at[0]);
    byId("add-plot").addEventListener("change", ({ target }) => {
      this.shown.push(this.plots[target.value]);
      this.build();
      byId("charts").scrollTop = byId("charts").scrollHeight;
    });
    new ResizeObserver(() => this.width !== this.room() && this.build()).observe(byId("charts"));
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.build());
  }

  setAxis(byTime) {
    this.byTime = byTime;
    const exact = byTime ? this.run.frames.at : this.run.frames.cycle;
    // Frames of one instant are a hair apart, so that a spike within it is still drawn.
    this.hair = Math.max(exact.at(-1), 1) * 1e-13;
    let previous = -Infinity;
    this.x = exact.map((value) => (previous = Math.max(value, previous + this.hair)));
    this.whole = [exact[0], exact.at(-1) > exact[0] ? this.x.at(-1) : exact[0] + 1];
    this.range = this.whole;
    byId("by-time").setAttribute("aria-pressed", byTime);
    byId("by-cycle").setAttribute("aria-pressed", !byTime);
    this.build();
  }

  room() {
    return byId("charts").clientWidth - parseFloat(getComputedStyle(byId("charts")).getPropertyValue("--labels"));
  }

  build() {
    const style = getComputedStyle(document.body);
    this.colours = new Proxy({}, { get: (known, name) => (known[name] ??= style.getPropertyValue(`--${name}`).trim()) });
    for (const { plot } of this.drawn) plot.destroy();
    [this.drawn, this.width] = [[], this.room()];
    const strips = [];
    for (let i = 0; i < this.lanes.length; i += LANES_IN_A_CANVAS) {
      strips.push(this.laneStrip(this.lanes.slice(i, i + LANES_IN_A_CANVAS)));
    }
    const spare = byId("charts").clientHeight - this.lanes.length * LANE - 12;
    const height = Math.min(150, Math.max(64, Math.floor(spare / this.shown.length) - 1));
    fill(byId("charts"), strips.length ? strips : nothing("No plan was started."), this.shown.map((plot) => this.plotStrip(plot, height)));
    fill(byId("axis"), this.strip([], this.makePlot(26, { axis: true })));
    const offers = this.plots.slice(0, PLOTS_ON_OFFER).map((plot, i) => {
      const name = `${plot.name} ${plot.series[0].label} ${plot.unit}`;
      return !this.shown.includes(plot) && h("option", { value: i }, clipped(name, 50));
    });
    fill(byId("add-plot"), h("option", "Add a plot"), offers).hidden = !offers.some(Boolean);
    this.show(this.range);
  }

  strip(labels, plot, kind = "") {
    return h(`div.strip.${kind}`, h("div.labels", labels), plot.root);
  }

  laneStrip(lanes) {
    const draw = (plot) => drawLanes(plot, lanes, this.run, this.x, this.colours);
    const plot = this.makePlot(lanes.length * LANE, { draw, lanes });
    plot.over.addEventListener("mousemove", (event) => {
      const line = this.commandUnder(plot, lanes, event);
      const tooltip = byId("tooltip");
      tooltip.hidden = line === undefined;
      if (tooltip.hidden) return;
      const { text, note, frame } = this.run.trace;
      fill(tooltip, h("code", clipped(text[line])), h("div", clipped(note[line])), h("div.dim", this.page.when(frame[line])));
      tooltip.style.left = `${Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 8)}px`;
      tooltip.style.top = `${event.clientY + 16}px`;
    });
    plot.over.addEventListener("mouseleave", () => (byId("tooltip").hidden = true));
    const labels = lanes.map((lane) => h("div.lane", { title: clipped(lane.label) }, clipped(lane.label)));
    return this.strip(labels, plot, "lanes");
  }

  commandUnder(plot, lanes, event) {
    const box = plot.over.getBoundingClientRect();
    return commandAt(plot, lanes, this.x, event.clientX - box.left, event.clientY - box.top);
  }

  plotStrip(subject, height) {
    const readouts = subject.series.map(() => h("b"));
    const remove = () => {
      this.shown = this.shown.filter((other) => other !== subject);
      this.build();
      byId("add-plot").focus();
    };
    const labels = [
      h("div.name", h("span", subject.name), h("span.dim", subject.unit),
        h("button.plain", { click: remove, "aria-label": `Remove the plot of ${subject.name}` }, "×")),
      subject.series.map((series, i) => h(`div.key.series-${this.colourOf(subject, i)}`, h("span", clipped(series.label)), readouts[i])),
    ];
    const tall = Math.max(subject.words ? 18 * subject.words.length + 20 : height, 16 * subject.series.length + 30);
    return this.strip(labels, this.makePlot(tall, { subject, readouts }), "plot");
  }

  colourOf(subject, i) {
    return (i + (subject.relation.isOutput ? 1 : 0)) % SERIES_IN_A_PLOT;
  }

  makePlot(height, { subject, readouts, lanes, draw, axis = false }) {
    const { colours } = this;
    const look = { stroke: colours.dim, font: `11px ${colours.font}`, ticks: { show: false }, grid: { stroke: colours.grid, width: 1 } };
    const words = subject?.words;
    const number = (value) => (Math.abs(value) >= 1e6 ? value.toExponential(1) : String(+value.toPrecision(7)));
    const plot = new uPlot({
      width: this.width,
      height,
      padding: [subject ? 9 : 0, RIGHT_MARGIN, subject ? 9 : 0, subject ? 0 : VALUE_AXIS],
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { setScale: false, dist: 5 }, bind: { dblclick: () => () => this.show(this.whole) } },
      scales: { x: { time: false, range: () => this.range }, y: words ? { range: [-0.2, words.length - 0.8] } : {} },
      axes: [
        { ...look, size: axis ? height - 1 : 0, gap: 5, space: 80, incrs: this.byTime ? TIME_STEPS : CYCLE_STEPS,
          values: (_, ticks) => ticks.map((tick) => (!axis ? "" : this.byTime ? clock(tick) : tick.toLocaleString("en"))) },
        { ...look, show: !!subject, size: VALUE_AXIS, gap: 6, space: 22, splits: words && (() => words.map((_, i) => i)),
          values: (_, ticks) => ticks.map((tick) => (words ? printable(clipped(words[tick].replace(/^"|"$/g, ""), 8)) : number(tick))) },
      ],
      series: [{}, ...(subject?.series ?? [{}]).map((_, i) => ({
        stroke: subject && colours[`series-${this.colourOf(subject, i)}`],
        width: 1.5,
        points: { show: false },
        paths: uPlot.paths.stepped({ align: 1 }),
      }))],
      hooks: { draw: draw ? [draw] : [], setSelect: [(each) => this.zoomToSelection(each)] },
    }, [[], ...(subject?.series ?? [{}]).map(() => [])]);
    plot.over.addEventListener("click", (event) => {
      const line = lanes && this.commandUnder(plot, lanes, event);
      if (line !== undefined) return this.page.selectLine(line);
      const value = plot.posToVal(event.clientX - plot.over.getBoundingClientRect().left, "x");
      this.page.seek(countUpTo(this.x, this.byTime ? value : value + 0.5) - 1);
    });
    const playhead = plot.over.appendChild(h("div.playhead"));
    this.drawn.push({ plot, subject, readouts, playhead });
    return plot;
  }

  zoomToSelection(plot) {
    const { left, width } = plot.select;
    plot.setSelect({ left: 0, width: 0 }, false);
    if (width >= 5) this.show([plot.posToVal(left, "x"), plot.posToVal(left + width, "x")]);
  }

  zoom(factor) {
    const [middle, half] = [this.x[this.frame], ((this.range[1] - this.range[0]) * factor) / 2];
    this.show([middle - half, middle + half]);
  }

  /** Shows a range of the axis, moved or widened as need be to fit the run. */
  show([min, max]) {
    const [first, last] = this.whole;
    const width = Math.min(Math.max(max - min, this.byTime ? 1e-4 : 4, this.hair * 1e6), last - first);
    const left = Math.max(first, Math.min(min, last - width));
    this.range = width === last - first ? this.whole : [left, left + width];
    const from = Math.max(countUpTo(this.x, left) - 1, 0);
    const to = Math.min(countUpTo(this.x, this.range[1]), this.run.last);
    for (const { plot, subject } of this.drawn) {
      const tables = subject?.series.map((series) => pointsOf(series, this.x, from, to));
      plot.setData(tables ? uPlot.join(tables) : [this.range, [null, null]]);
    }
    this.movePlayhead();
  }

  update(frame) {
    this.frame = frame;
    const [min, max] = this.range;
    if (this.x[frame] < min || this.x[frame] > max) this.zoom(1);
    else this.movePlayhead();
  }

  movePlayhead() {
    const [min, max] = this.range;
    const share = (this.x[this.frame] - min) / (max - min);
    for (const { subject, readouts, playhead } of this.drawn) {
      playhead.style.left = `${share * 100}%`;
      playhead.hidden = share < 0 || share > 1;
      subject?.series.forEach((series, i) => {
        const value = valueAt(series, this.frame);
        const shown = value === null ? "–" : (subject.words?.[value] ?? String(+value.toPrecision(8)));
        fill(readouts[i], clipped(shown, 20));
      });
    }
  }
}
