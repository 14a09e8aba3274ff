// The screen Run: the viewer's screen, fed by a stream of parts.
//
// The page holds a window of the newest frames. A moment before that is fetched as a recording of its own,
// while the present goes on growing behind it.

const MOST_WEIGHT = 60000; // frames, lines and spans; a quarter of the frames is then dropped
const FEWEST_FRAMES = 200;
const HIDDEN_GRACE = 20000; // ms

class LiveRun {
  present = null;
  isCurrent = false; // the stream is open, and has caught up
  isDue = false;

  constructor(app, id, query, signal) {
    Object.assign(this, { app, id, signal, place: parsePlace(query) });
    fill(byId("screen"), h("div.head", h("h1", "Run")), nothing("Loading…"));
    const stream = {
      open: () => ((this.isFirst = true), { query: { follow: true } }),
      take: (lines) => this.take(lines),
      closed: () => ((this.isCurrent = false), this.page?.describe()),
      grace: HIDDEN_GRACE,
    };
    app.api.follow(`${runPath(id)}/recording`, stream, signal).catch((error) => signal.aborted || showProblem(error));
    // An element that is replaced between the press and the release gets no click.
    addEventListener("pointerdown", () => (this.pressedAt = performance.now()), { signal });
    for (const kind of ["pointerup", "pointercancel"]) addEventListener(kind, () => (this.pressedAt = undefined), { signal });
  }

  take(lines) {
    for (const message of lines.map((line) => JSON.parse(line))) {
      if (message.problem) throw new Refusal(500, message.problem);
      if (!message.frames) continue;
      if (this.isFirst) this.begin(new Run(message));
      else this.present.append(message);
      if (this.present.weight > this.limit) this.shorten();
      this.isCurrent = !message.behind;
      this.drawSoon();
    }
    return !this.isFirst;
  }

  begin(run) {
    const place = this.page?.place() ?? this.place;
    const isPast = this.page && this.page.run !== this.present;
    Object.assign(this, { present: run, isFirst: false, limit: Math.max(MOST_WEIGHT, 1.5 * run.weight), offered: "" });
    this.page ??= this.makePage();
    if (!isPast) this.page.load(run), this.page.restore(place);
  }

  makePage() {
    const page = new RunScreen(byId("screen"), this, this.signal);
    byId("view-chat").addEventListener("click", () => (location.hash = `#/runs/${encodeURIComponent(this.id)}/chat`));
    return page;
  }

  shorten() {
    const { page, present } = this;
    const place = page.run === present && page.place();
    if (present.last > FEWEST_FRAMES) present.drop(present.last >> 2);
    // What holds now cannot be dropped, however much it is.
    this.limit = Math.max(MOST_WEIGHT, 1.2 * present.weight);
    if (place) page.load(present), page.restore(place);
  }

  drawSoon() {
    if (this.isDue) return;
    this.isDue = true;
    requestAnimationFrame(() => {
      this.isDue = false;
      if (this.signal.aborted) return;
      if (performance.now() - this.pressedAt < 400) this.drawSoon();
      else this.page.grow();
    });
  }

  // What the screen asks of its source

  address(place) {
    const query = formatPlace(place);
    return `/runs/${encodeURIComponent(this.id)}${query ? `?${query}` : ""}`;
  }

  async past({ at, cycle }) {
    try {
      return new Run(await this.app.api.get(`${runPath(this.id)}/recording/past`, { at, cycle }, { parse: JSON.parse }));
    } catch (error) {
      notice(error.message, "fault");
      return this.present;
    }
  }

  why(question, moment) {
    return this.app.api.get(`${runPath(this.id)}/why`, { q: question, ...moment }, { parse: JSON.parse });
  }

  described() {
    const { present, page } = this;
    const state = !page.follows ? "Back to live" : !this.isCurrent || this.app.api.isLost ? "Not live" : present.status === "ended" ? "Ended" : "Live";
    change(byId("follow"), state).className = { "Back to live": "needs", "Not live": "fault" }[state] ?? "following";
    byId("panels").classList.toggle("outdated", state === "Not live");
    byId("views").hidden = !present.agents.some((agent) => agent.converses);
    const offered = ["paused", "awaiting a person", "ended"].indexOf(present.status);
    if (offered !== this.offered) fill(byId("controls"), runControls(this.app, present)).hidden = false;
    this.offered = offered;
  }
}
