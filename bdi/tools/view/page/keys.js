// The buttons and the keys of a run's screen.

function connectKeys(page) {
  const { charts, signal } = page;
  const stride = (event) => (event.shiftKey ? Math.ceil(page.run.last / 100) : 1);
  const buttons = {
    previous: ["ArrowLeft", (event) => page.move(-stride(event))],
    next: ["ArrowRight", (event) => page.move(stride(event))],
    "previous-event": ["[", () => page.seek(page.trace.neighbour(page.frame, -1))],
    "next-event": ["]", () => page.seek(page.trace.neighbour(page.frame, 1))],
    "zoom-in": ["+", () => charts.zoom(0.5)],
    "zoom-out": ["-", () => charts.zoom(2)],
    "zoom-all": ["0", () => charts.show(charts.whole)],
    "help-button": ["?", () => byId("help").showModal()],
    follow: ["End", () => page.toEnd()],
  };
  const openTab = (tab) => () => (page.open(tab), tab === "approvals" && page.approvals.all.length ? enterList(byId(tab)) : byId(tab).focus());
  const keys = new Map([
    ...Object.values(buttons),
    ...Object.entries({ w: "why", s: "source", m: "model", d: "approvals" }).map(([key, tab]) => [key, openTab(tab)]),
    ...Object.entries({ t: "trace", b: "beliefs", p: "goals" }).map(([key, list]) => [key, () => enterList(byId(list))]),
    ["=", buttons["zoom-in"][1]],
    ["Home", () => page.goTo({ cycle: 0 })],
    ["a", () => charts.setAxis(!charts.byTime)],
    ["g", () => byId("goto").focus()],
    ["/", ({ target }) => byId(byId("beliefs-panel").contains(target) ? "beliefs-filter" : "trace-filter").select()],
  ]);
  for (const [id, [, act]] of Object.entries(buttons)) byId(id).addEventListener("click", act);
  for (const tab of TABS) byId(`tab-${tab}`).addEventListener("click", () => page.open(tab));
  byId("by-time").addEventListener("click", () => charts.setAxis(true));
  byId("by-cycle").addEventListener("click", () => charts.setAxis(false));
  byId("fold").addEventListener("click", () => page.fold(byId("fold").ariaExpanded === "true"));
  byId("scrubber").addEventListener("input", ({ target }) => page.seek(Number(target.value)));
  byId("goto").addEventListener("input", ({ target }) => (target.setCustomValidity(""), target.removeAttribute("aria-invalid")));
  byId("goto").addEventListener("keydown", ({ key, target }) => key === "Enter" && goToTyped(page, target));
  addEventListener("keydown", (event) => press(page, keys, event), { signal });
}

function goToTyped(page, field) {
  const moment = parseMoment(field.value);
  if (!moment) {
    field.setAttribute("aria-invalid", true);
    field.setCustomValidity("Write a time such as 90s, 1:30:00 or 2d 00:28:00, or a cycle such as 120.");
    return field.reportValidity();
  }
  field.value = "";
  byId("scrubber").focus();
  page.goTo(moment);
}

function press(page, keys, event) {
  const { key, target } = event;
  const isAltGraph = event.getModifierState("AltGraph"); // how many keyboards type [ and ]
  if ((!isAltGraph && (event.ctrlKey || event.metaKey)) || (event.altKey && key.length > 1)) return;
  if (document.querySelector("dialog[open]") || byId("panels").hidden) return;
  const [by, list] = [{ ArrowUp: -1, ArrowDown: 1 }[key], target.closest?.(".list")];
  if (target.closest?.("#plots")) {
    const boxes = [...byId("plots").querySelectorAll("input")];
    if (!by) return;
    boxes[boxes.indexOf(target) + by]?.focus();
  } else if (target.matches?.('input:not([type="range"]), select, textarea')) {
    const filtered = target.type === "search" && byId(target.getAttribute("aria-controls"));
    if (filtered && (key === "Enter" || key === "ArrowDown")) enterList(filtered);
    else if (key === "Escape") byId("scrubber").focus(); // and leaves a filter as it is
    else return;
  } else if (target.role === "tab" && /^(ArrowLeft|ArrowRight|Home|End)$/.test(key)) {
    const place = { ArrowLeft: TABS.indexOf(page.tab) - 1, ArrowRight: TABS.indexOf(page.tab) + 1, Home: 0, End: -1 }[key];
    page.open(TABS.at(place % TABS.length));
    byId(`tab-${page.tab}`).focus();
  } else if (list && by) moveFocus(list, by);
  else if (keys.has(key)) keys.get(key)(event);
  else return;
  event.preventDefault();
}
