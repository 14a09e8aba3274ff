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
  constructor(page) {
    Object.assign(this, { page, drawn: [], frame: 0, chosen: null, isZoomed: false });
    byId("plots").addEventListener("beforetoggle", ({ newState }) => newState === "open" && this.offer());
    const resized = new ResizeObserver(() => this.run && this.width !== this.room() && this.build());
    resized.observe(byId("charts"));
    const { signal } = page;
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.build(), { signal });
    signal.addEventListener("abort", () => (resized.disconnect(), this.clear()));
  }

  load(run) {
    Object.assign(this, { run, quantities: new Map(), x: [], layout: "", laned: -1 });
    this.gather();
    const lasts = (bar) => run.frames.at[Math.min(bar.end, run.last)] > run.frames.at[bar.first];
    const takesTime = this.lanes.some((lane) => lane.bars.some(lasts)) || this.plots.some((plot) => plot.varies);
    this.byTimeAtFirst = this.page.isLive || (takesTime && run.frames.at[run.last] > run.frames.at[0]);
    this.byTime ??= this.byTimeAtFirst;
    this.frame = Math.min(this.frame, run.last);
    this.extendAxis();
    this.build();
  }

  /** After the run has had more frames. */
  grow() {
    this.gather();
    this.extendAxis();
    if (this.layoutOf() === this.layout) this.show(this.isZoomed ? this.range : this.whole);
    else this.build();
  }

  gather() {
    const { run } = this;
    if (this.laned !== run.planChanges) [this.lanes, this.laned] = [lanesOf(run), run.planChanges];
    this.plots = plotsOf(run, this.quantities);
    const varying = this.plots.filter((plot) => plot.varies);
    const known = new Map(this.plots.map((plot) => [plot.id, plot]));
    // In a live run a plot that is up stays up, or the screen would never be still.
    const usual = [...(this.shown ?? []), ...(varying.length ? varying : this.plots)].map((plot) => plot.id);
    const ids = this.chosen ?? [...new Set(usual)].filter((id) => known.has(id)).slice(0, PLOTS_AT_FIRST);
    this.shown = ids.map((id) => known.get(id)).filter(Boolean);
  }

  layoutOf() {
    const plots = this.shown.map((plot) => [plot.id, plot.series.length, plot.words?.length]);
    return JSON.stringify([this.lanes.map((lane) => lane.label), plots]);
  }

  choose(ids) {
    this.chosen = ids;
    this.gather();
    this.build();
    this.page.noteAddress();
  }

  offer() {
    const toggle = (plot) => ({ target }) => {
      const others = this.shown.map(({ id }) => id).filter((id) => id !== plot.id);
      this.choose(target.checked ? [...others, plot.id] : others);
      if (target.checked) byId("charts").scrollTop = byId("charts").scrollHeight;
    };
    fill(byId("plots"), this.plots.slice(0, PLOTS_ON_OFFER).map((plot, i) => h("label",
      h("input", { type: "checkbox", checked: this.shown.includes(plot) && "", autofocus: i === 0 && "", change: toggle(plot) }),
      h("code", clipped(`${plot.name} ${plot.series[0].label}`, 50)), h("span.dim", plot.unit))));
  }

  setAxis(byTime) {
    Object.assign(this, { byTime, x: [], isZoomed: false });
    this.extendAxis();
    this.build();
    this.page.noteAddress();
  }

  extendAxis() {
    const [exact, x] = [this.byTime ? this.run.frames.at : this.run.frames.cycle, this.x];
    // Frames of one instant are a hair apart, so that a spike within it is still drawn.
    this.hair = Math.max(exact.at(-1), 1) * 1e-13;
    for (let i = x.length; i < exact.length; i++) x.push(i ? Math.max(exact[i], x[i - 1] + this.hair) : exact[0]);
    this.whole = [exact[0], exact.at(-1) > exact[0] ? x.at(-1) : exact[0] + 1];
    if (!this.isZoomed) this.range = this.whole;
    byId("by-time").setAttribute("aria-pressed", this.byTime);
    byId("by-cycle").setAttribute("aria-pressed", !this.byTime);
  }

  clear() {
    for (const { plot } of this.drawn.splice(0)) plot.destroy();
  }

  room() {
    return byId("charts").clientWidth - parseFloat(getComputedStyle(byId("charts")).getPropertyValue("--labels"));
  }

  build() {
    const style = getComputedStyle(document.body);
    this.colours = new Proxy({}, { get: (known, name) => (known[name] ??= style.getPropertyValue(`--${name}`).trim()) });
    this.clear();
    [this.layout, this.width] = [this.layoutOf(), this.room()];
    if (this.width <= 0) return; // the panel is hidden
    const strips = [];
    for (let i = 0; i < this.lanes.length; i += LANES_IN_A_CANVAS) {
      strips.push(this.laneStrip(() => this.lanes.slice(i, i + LANES_IN_A_CANVAS)));
    }
    const spare = byId("charts").clientHeight - this.lanes.length * LANE - 12;
    const height = Math.min(150, Math.max(64, Math.floor(spare / this.shown.length) - 1));
    fill(byId("charts"), strips.length ? strips : nothing("No plan was started."), this.shown.map((plot) => this.plotStrip(plot, height)));
    fill(byId("axis"), this.strip([], this.makePlot(26, { axis: true })));
    byId("add-plot").hidden = !this.plots.length;
    this.show(this.range);
  }

  strip(labels, plot, kind = "") {
    return h(`div.strip.${kind}`, h("div.labels", labels), plot.root);
  }

  laneStrip(lanes) {
    const draw = (plot) => drawLanes(plot, lanes(), this.run, this.x, this.colours);
    const plot = this.makePlot(lanes().length * LANE, { draw, lanes });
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
    const labels = lanes().map((lane) => h("div.lane", { title: clipped(lane.label) }, clipped(lane.label)));
    return this.strip(labels, plot, "lanes");
  }

  commandUnder(plot, lanes, event) {
    const box = plot.over.getBoundingClientRect();
    return commandAt(plot, lanes(), this.x, event.clientX - box.left, event.clientY - box.top);
  }

  plotStrip(subject, height) {
    const readouts = subject.series.map(() => h("b"));
    const remove = () => {
      this.choose(this.shown.filter((other) => other !== subject).map(({ id }) => id));
      byId("add-plot").focus();
    };
    const labels = [
      h("div.name", h("span", subject.name), h("span.dim", subject.unit),
        h("button.plain", { click: remove, "aria-label": `Remove the plot of ${subject.name}` }, "×")),
      subject.series.map((series, i) => h(`div.key.series-${i}`, h("span", clipped(series.label)), readouts[i])),
    ];
    const tall = Math.max(subject.words ? 18 * subject.words.length + 20 : height, 16 * subject.series.length + 30);
    return this.strip(labels, this.makePlot(tall, { subject, readouts }), "plot");
  }

  makePlot(height, { subject, readouts, lanes, draw, axis = false }) {
    const { colours } = this;
    const look = { stroke: colours.dim, font: `11px ${colours.font}`, ticks: { show: false }, grid: { stroke: colours.grid, width: 1 } };
    const words = subject?.words;
    const number = (value) => (Math.abs(value) >= 1e6 ? value.toExponential(1) : String(+value.toPrecision(7)));
    const plot = new uPlot({
      width: this.width,
      height,
      padding: [subject ? 9 : 0, this.width < 400 ? 16 : RIGHT_MARGIN, subject ? 9 : 0, subject ? 0 : VALUE_AXIS],
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { setScale: false, dist: 5 }, bind: { dblclick: () => () => this.show(this.whole) } },
      scales: { x: { time: false, range: () => this.range }, y: words ? { range: [-0.2, words.length - 0.8] } : {} },
      axes: [
        { ...look, size: axis ? height - 1 : 0, gap: 5, space: this.range[1] >= DAY ? 110 : 80, incrs: this.byTime ? TIME_STEPS : CYCLE_STEPS,
          values: (_, ticks) => ticks.map((tick) => (!axis ? "" : this.byTime ? clock(tick, true) : tick.toLocaleString("en"))) },
        { ...look, show: !!subject, size: VALUE_AXIS, gap: 6, space: 22, splits: words && (() => words.map((_, i) => i)),
          values: (_, ticks) => ticks.map((tick) => (words ? printable(clipped(words[tick].replace(/^"|"$/g, ""), 8)) : number(tick))) },
      ],
      series: [{}, ...(subject?.series ?? [{}]).map((_, i) => ({
        stroke: subject && colours[`series-${i}`],
        width: 1.5,
        points: { show: false },
        paths: steps,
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
    this.isZoomed = width < last - first;
    this.range = this.isZoomed ? [left, left + width] : this.whole;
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
        change(readouts[i], clipped(shown, 20));
      });
    }
  }
}
