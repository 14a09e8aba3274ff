// A place in a run, as the part of the address after `#`: the moment, what is picked, and how it is shown.

const PICKS = ["fact", "output", "goal", "question"];
const ADDRESS_EVERY = 150; // ms; browsers refuse a faster history

function parsePlace(text) {
  if (!text.includes("=")) return { moment: parseMoment(new URLSearchParams(`at=${text}`).get("at")) };
  const given = new URLSearchParams(text);
  const number = (name) => (/^\d+$/.test(given.get(name)) ? Number(given.get(name)) : undefined);
  const kind = PICKS.find((each) => given.has(each));
  return {
    moment: number("cycle") === undefined ? parseMoment(given.get("at") ?? "") : { cycle: number("cycle"), step: number("step") },
    pick: kind && { kind, agent: given.get("agent") ?? "", text: given.get(kind) },
    line: number("line"),
    plots: given.has("plots") ? given.get("plots").split(",").filter(Boolean) : undefined,
    ...Object.fromEntries(["tab", "axis", "filter", "view"].map((name) => [name, given.get(name) ?? undefined])),
  };
}

function formatPlace({ moment, pick, line, plots, ...shown }) {
  const picked = pick && { agent: pick.agent || undefined, [pick.kind]: pick.text };
  const parts = Object.entries({ ...moment, line, ...picked, ...shown, plots: plots?.join() });
  return new URLSearchParams(parts.filter(([, value]) => value !== undefined)).toString();
}

/** Keeps the address up to date without adding to the browser's history. */
function addressWriter(current, signal) {
  let [timer, known] = [null, location.hash];
  const write = () => {
    timer = null;
    // An address that the reader has just given must not be written over before it is followed.
    if (signal.aborted || location.hash !== known) return;
    const hash = `#${current()}`;
    if (hash === (known || "#")) return;
    history.replaceState(null, "", hash);
    [known, timer] = [location.hash, setTimeout(write, ADDRESS_EVERY)];
  };
  addEventListener("hashchange", () => (known = location.hash), { signal });
  return () => (timer ??= setTimeout(write));
}
