// Intentions as bars: a lane for each goal, and a mark where a command or an end came.

const LANE = 26;
const OWN_LANES = 8; // a goal with more instances than this shares lanes among them
const MARKED = new Set(["abort", "fail", "done", "suspend"]);
const COMMANDS = new Set([...MARKED, "start", "resume"]);

/** Lanes of bars, each bar with its `line`: the command in the trace that began or ended it. */
function lanesOf(run) {
  const commands = new Map();
  run.trace.plan.forEach((id, line) => {
    if (id === null || !COMMANDS.has(run.trace.kind[line])) return;
    const key = `${run.trace.agent[line]} ${id}`;
    commands.get(key)?.push(line) ?? commands.set(key, [line]);
  });
  const lanes = run.agents.flatMap((agent) => {
    const plans = new Map();
    for (let i = 0; i < agent.plans.size; i++) {
      const span = agent.plans.span(i);
      plans.get(span.id)?.push(span) ?? plans.set(span.id, [span]);
    }
    const kinds = new Map();
    for (const [id, spans] of plans) {
      const bars = barsOf(run, spans, commands.get(`${agent.name} ${id}`) ?? []);
      const name = spans[0].goal.split("(")[0];
      kinds.get(name)?.push(bars) ?? kinds.set(name, [bars]);
    }
    return [...kinds].flatMap(([name, lives]) => spread(agent.name, name, lives));
  });
  const waits = approvalsOf(run).map(({ first, end, text, line }) => ({ first, end, text, line, id: line, state: "pending" }));
  return waits.length ? [...lanes, { label: "waits for a person", bars: waits }] : lanes;
}

function barsOf(run, spans, lines) {
  const frames = lines.map((line) => run.trace.frame[line]);
  const lastUpTo = (frame) => lines[countUpTo(frames, frame) - 1];
  return spans.map((span) => {
    const ending = span.end < Infinity ? lastUpTo(span.end) : undefined;
    const isMarked = run.trace.frame[ending] === span.end && MARKED.has(run.trace.kind[ending]);
    return { ...span, line: lastUpTo(span.first), mark: isMarked ? ending : undefined };
  });
}

function spread(agent, name, lives) {
  const isShared = new Set(lives.map((bars) => bars[0].goal)).size > OWN_LANES;
  const lanes = [];
  for (const bars of lives) {
    const goal = isShared ? `${name}(…)` : bars[0].goal;
    const fitting = lanes.filter((lane) => lane.goal === goal);
    let lane = isShared ? fitting.find((each) => each.busy <= bars[0].first) : fitting[0];
    if (!lane && fitting.length >= OWN_LANES) lane = fitting.reduce((a, b) => (b.busy < a.busy ? b : a));
    if (!lane) lanes.push((lane = { goal, label: qualified(agent, goal), bars: [], busy: 0 }));
    for (const bar of bars) lane.bars.push(bar);
    lane.busy = Math.max(lane.busy, bars.at(-1).end);
  }
  for (const lane of lanes) lane.bars.sort((a, b) => a.first - b.first);
  return lanes;
}

const xOf = (x, frame) => x[Math.min(frame, x.length - 1)]; // a bar that is still open has no end
const reasonIn = (text) => text.match(/ \(([A-Z][a-z]+)\)$/)?.[1] ?? "";

function drawLanes(plot, lanes, run, x, colours) {
  const { ctx, bbox } = plot;
  const { min, max } = plot.scales.x;
  const unit = uPlot.pxRatio;
  const place = (frame) => bbox.left + ((xOf(x, frame) - min) / (max - min)) * bbox.width;
  const within = (position) => Math.min(Math.max(position, bbox.left), bbox.left + bbox.width);
  const write = (text, left, room, top, colour) => {
    if (room < 44 * unit) return;
    let shown = printable(clipped(text, 80));
    while (shown.length > 2 && ctx.measureText(shown).width > room) shown = shown.slice(0, -2) + "…";
    ctx.fillStyle = colour;
    ctx.fillText(shown, left, top + 9.5 * unit);
  };
  ctx.save();
  Object.assign(ctx, { font: `500 ${11 * unit}px ${colours.font}`, textAlign: "left", textBaseline: "middle" });
  lanes.forEach((lane, number) => {
    const top = bbox.top + (number * LANE + 4) * unit;
    const seen = lane.bars.filter((bar) => xOf(x, bar.end) >= min && x[bar.first] <= max);
    let painted = -Infinity;
    for (const bar of seen) {
      const left = within(place(bar.first));
      const right = Math.max(within(place(bar.end)), left + 2 * unit);
      if (right < painted + unit && bar.state === "running") continue;
      painted = right;
      ctx.fillStyle = colours[`${tone(bar.state)}-bar`];
      ctx.beginPath();
      ctx.roundRect(left, top, right - left, 18 * unit, 3 * unit);
      ctx.fill();
      if (tone(bar.state) === "suspended") {
        Object.assign(ctx, { strokeStyle: colours["running-bar"], lineWidth: unit });
        ctx.stroke();
      }
      const reason = bar.state === "running" || bar.state === "pending" ? "" : reasonIn(run.trace.text[bar.line] ?? "");
      write(reason || bar.text, left + 6 * unit, right - left - 10 * unit, top, colours[tone(bar.state)]);
    }
    const marked = new Set();
    // Where marks crowd, those of plans that ended badly go on top.
    const wentWell = (i) => Number(lineTone(run, seen[i].mark) !== "fault");
    const order = [...seen.keys()].map((i) => [wentWell(i), i]).sort((a, b) => b[0] - a[0]);
    order.forEach(([well, i]) => {
      const bar = seen[i];
      const [kind, at] = [run.trace.kind[bar.mark], Math.round(place(bar.end))];
      if (!kind || x[bar.end] > max || marked.has(kind + well + at)) return;
      marked.add(kind + well + at);
      const reason = kind === "abort" ? reasonIn(run.trace.text[bar.mark]) : kind === "fail" ? "failed" : kind;
      const colour = colours[well ? "quiet" : "fault"];
      ctx.fillStyle = colour;
      if (kind === "suspend") return;
      ctx.fillRect(at - 1.5 * unit, top - unit, (well ? 2 : 3) * unit, 20 * unit);
      const following = seen.slice(i + 1, i + 3).find((each) => each.id !== bar.id || place(each.end) > at + 30 * unit);
      const room = (following ? place(following.first) : ctx.canvas.width) - at - 8 * unit;
      write(reason, at + 6 * unit, room, top, colour);
    });
  });
  ctx.restore();
}

/** The line of the trace for the mark or the bar at a place in the plot. */
function commandAt(plot, lanes, x, left, top) {
  const bars = lanes[Math.floor(top / LANE)]?.bars ?? [];
  const [from, to] = [left - 4, left + 4].map((position) => plot.posToVal(position, "x"));
  const near = bars.filter((bar) => xOf(x, bar.end) >= from && x[bar.first] <= to);
  return near.findLast((bar) => bar.mark !== undefined && x[bar.end] <= to)?.mark ?? near.at(-1)?.line;
}
