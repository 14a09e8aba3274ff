// The screen Runs: find a run, and see which need someone.

const RUNS_ON_A_PAGE = 100;
const RUN_STATUSES = ["running", "waiting", "awaiting a person", "paused", "ended"];
const LIST_GAP = 120; // ms between two readings of a list

/** Calls `read` now, whenever a run changes, and at each heartbeat, which covers the runs of other servers. */
function keepReading({ api }, read, signal) {
  const name = Symbol("list");
  const refresh = coalesced(async () => {
    if (signal.aborted) return;
    try {
      await read();
      api.report(name, true);
    } catch (error) {
      if (signal.aborted) return;
      if (isPassing(error)) api.report(name, false);
      else notice(error.message, "fault");
    }
  }, LIST_GAP);
  signal.addEventListener("abort", () => api.report(name, true));
  api.follow("changes", { open: () => ({ query: { follow: true } }), take: () => (refresh(), true) }, signal).catch(() => {}); // only a token is refused
  return refresh;
}

const runAddress = (me, id) => `#/runs/${encodeURIComponent(id)}${me.role === "user" ? "/chat" : ""}`;

function showRuns(app, query, signal) {
  const { api, me } = app;
  const given = new URLSearchParams(query);
  const choice = (label, name, all, options) => {
    const values = [...new Set([...options, given.get(name) ?? ""])].filter(Boolean);
    return h("select", { "aria-label": label, name }, h("option", { value: "" }, all), values.map((each) => h("option", { value: each, selected: each === given.get(name) && "" }, each)));
  };
  const filters = h("form.actions", { role: "search", submit: (event) => event.preventDefault() },
    h("input", { type: "search", name: "prefix", placeholder: "Run id", "aria-label": "The start of a run's id", value: given.get("prefix") ?? "" }),
    choice("Status", "status", "Any status", RUN_STATUSES), choice("Agent", "agent", "Any agent", me.agents),
    h("label.check", h("input", { type: "checkbox", name: "pending", value: "true", checked: given.has("pending") && "" }), "Needs someone"));
  const [body, empty, pages] = [h("tbody"), nothing("Loading…"), [undefined]];
  const turn = (label, act) => h("button", { hidden: "", click: () => (act(), refresh()) }, label);
  let next = null;
  const [newer, older] = [turn("Newer", () => pages.pop()), turn("Older", () => next && pages.push(next) && (next = null))];
  const heads = ["Run", "Agent", "Status", "Waits for", "Started by", "Started", "Clock"];
  fill(byId("screen"),
    h("div.head.identity", h("h1", "Runs"), filters, h("span.spacer"), app.may("start") && me.agents.length > 0 && h("button.primary.changes", { click: () => startRun(app) }, "Start a run")),
    h("div.sheet", h("section", h("table.runs", h("thead", h("tr", heads.map((each) => h("th", each)))), body), empty), h("div.actions", newer, older)));
  const wanted = () => Object.fromEntries([...new FormData(filters)].map(([name, value]) => [name, value.trim()]).filter(([, value]) => value));
  const refresh = keepReading(app, async () => {
    const page = await api.get("runs", { ...wanted(), after: pages.at(-1), limit: RUNS_ON_A_PAGE });
    const before = new Map([...body.children].map((each) => [each.dataset.id, each]));
    arrange(body, page.runs.map((run) => {
      const line = before.get(run.id) ?? h("tr", { "data-id": run.id }, heads.map(() => h("td")));
      runCells(me, run).forEach((content, i) => change(line.children[i], content));
      line.classList.toggle("waits", run.pending.length > 0);
      return line;
    }));
    fill(empty, Object.keys(wanted()).length ? "No run fits." : "There is no run yet.").hidden = page.runs.length > 0;
    [next, older.hidden, newer.hidden] = [page.next, !page.next, pages.length === 1];
  }, signal);
  filters.addEventListener("input", () => {
    pages.length = 1;
    history.replaceState(null, "", `#/runs?${new URLSearchParams(wanted())}`);
    refresh();
  });
}

function runCells(me, { id, agent, status, reason, fault, pending, started_by, created, at }) {
  const [call] = pending;
  return [
    h("a", { href: runAddress(me, id) }, h("code", id)), agent, statusChip(status, fault && reason, fault),
    call && [h("code", clipped(call.text, 80)), " ", h("span.dim", call.needs, pending.length > 1 && `, and ${pending.length - 1} more`)],
    clipped(started_by, 60), h("span.dim", dated(created)), h("span.dim", clock(Math.floor(at))),
  ];
}

function startRun({ api, me }) {
  const agent = h("select", me.agents.map((each) => h("option", each)));
  const act = async (key) => (location.hash = runAddress(me, (await api.post("runs", { agent: agent.value }, key)).id));
  secondLook({ title: "Start a run", fields: field("Agent", agent), label: "Start", act });
}
