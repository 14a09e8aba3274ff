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
  let timer = null;
  const write = () => {
    const hash = `#${current()}`;
    const isNew = !signal.aborted && hash !== (location.hash || "#");
    if (isNew) history.replaceState(null, "", hash);
    timer = isNew ? setTimeout(write, ADDRESS_EVERY) : null;
  };
  return () => (timer ??= setTimeout(write));
}
