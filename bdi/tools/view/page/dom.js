// Building the page. Strings only ever become text nodes or attribute values, never markup.

const byId = (id) => document.getElementById(id);

// Control characters, and the marks that reorder a line.
const UNSAFE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g;
const printable = (text) =>
  text.replace(UNSAFE, (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));
const clipped = (text, most = 300) => (text.length > most ? text.slice(0, most) + "…" : text);
const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

/** An element: `h("p.dim", {title: "…"}, "text", child)`. False and empty children are skipped. */
function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.className = classes.join(" ").trim();
  if (content[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(content.shift())) {
      if (typeof value === "function") element.addEventListener(name, value);
      else if (value !== false) element.setAttribute(name, value);
    }
  }
  return fill(element, ...content);
}

function fill(element, ...content) {
  const children = content.flat(Infinity).filter(Boolean);
  element.replaceChildren(...children.map((c) => (typeof c === "string" ? printable(c) : c)));
  return element;
}

const chip = (tone, text = tone) => h(`span.chip.${tone}`, text);
const nothing = (text) => h("p.nothing", text);
const andMore = (n, advice = "") => n > 0 && nothing(`and ${n.toLocaleString("en")} more${advice}`);

/** A line of a list. `key` lets it keep the focus when the list is drawn again. */
const row = (classes, key, click, ...content) =>
  h(`button.row.${classes}`, { "data-key": key, tabindex: -1, click }, ...content);

/** Draws a list again. It is one stop for Tab; the arrow keys move within it. */
function refill(list, ...content) {
  const focused = list.contains(document.activeElement) && document.activeElement.dataset.key;
  const rows = [...fill(list, ...content).querySelectorAll(".row")];
  const stop =
    rows.find((each) => each.dataset.key === focused) ?? list.querySelector(".row.now") ?? rows[0];
  if (stop) stop.tabIndex = 0;
  if (focused) stop?.focus({ preventScroll: true });
}

function moveFocus(list, by) {
  const rows = [...list.querySelectorAll(".row")];
  const next = rows[rows.indexOf(document.activeElement) + by];
  if (!next) return;
  for (const each of rows) each.tabIndex = each === next ? 0 : -1;
  next.focus();
}

/** Scrolls a panel, and never the page, so that the element is in sight. */
function reveal(panel, element) {
  if (!element) return;
  const [outer, inner] = [panel, element].map((each) => each.getBoundingClientRect());
  if (inner.top < outer.top || inner.bottom > outer.bottom) {
    panel.scrollTop += inner.top - outer.top - outer.height / 2 + Math.min(inner.height, 60);
  }
}

/** A disclosure whose content is made when it first opens. */
function folded(summary, content, open = false) {
  const details = h("details", h("summary", summary));
  const make = () => details.childElementCount === 1 && details.append(h("div.inside", content()));
  details.addEventListener("toggle", make);
  if (open) make();
  details.open = open;
  return details;
}

function clock(seconds) {
  const micros = Math.round(seconds * 1e6);
  if (micros < 60e6) return `${micros / 1e6} s`;
  const whole = Math.floor(micros / 1e6);
  const two = (n) => String(Math.floor(n)).padStart(2, "0");
  const fraction = String(1e6 + (micros % 1e6)).slice(1, 4).replace(/0+$/, "");
  const time = `${Math.floor(whole / 3600)}:${two((whole / 60) % 60)}:${two(whole % 60)}`;
  return fraction ? `${time}.${fraction}` : time;
}
