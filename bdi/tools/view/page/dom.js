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
  if (classes.some(Boolean)) element.className = classes.filter(Boolean).join(" ");
  if (content[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(content.shift())) {
      if (typeof value === "function") element.addEventListener(name, value);
      else if (value !== false && value !== undefined) element.setAttribute(name, value);
    }
  }
  return fill(element, ...content);
}

const nodesOf = (content) =>
  content.flat(Infinity).filter(Boolean).map((c) => (typeof c === "string" ? document.createTextNode(printable(c)) : c));

function fill(element, ...content) {
  element.replaceChildren(...nodesOf(content));
  return element;
}

/** As `fill`, for content with no listeners: where nothing differs, a selection of its text stays. */
function change(element, ...content) {
  const nodes = nodesOf(content);
  const isSame = nodes.length === element.childNodes.length && nodes.every((node, i) => node.isEqualNode(element.childNodes[i]));
  if (!isSame) element.replaceChildren(...nodes);
  return element;
}

const fromTemplate = (id) => byId(id).content.cloneNode(true);
const link = (text, click) => h("button.link", { type: "button", click }, clipped(text));
const pairs = (named) => h("dl", Object.entries(named).map(([name, value]) => value && [h("dt", name), h("dd.text", value)]));
const chip = (tone, text = tone) => h(`span.chip.${tone}`, text);
const nothing = (text) => h("p.nothing", text);
const andMore = (n, advice = "") => n > 0 && nothing(`and ${n.toLocaleString("en")} more${advice}`);

/** A line of a list. By its `key` it stays the same element when the list is drawn again. */
const row = (classes, key, onclick, ...content) =>
  Object.assign(h(`button.row.${classes}`, { "data-key": key, tabindex: -1 }, ...content), { onclick });

/** Draws a list again, touching only what differs. It is one stop for Tab; the arrow keys move within it. */
function refill(list, ...content) {
  const focused = list.contains(document.activeElement) && document.activeElement;
  const before = new Map([...list.children].map((each) => [each.dataset.key, each]));
  const wanted = nodesOf(content).map((fresh) => {
    const { key } = fresh.dataset;
    const old = key !== undefined && before.get(key);
    if (!old) return fresh;
    before.delete(key);
    if (old.className !== fresh.className) old.className = fresh.className;
    old.onclick = fresh.onclick;
    return change(old, ...fresh.childNodes);
  });
  arrange(list, wanted);
  const rows = wanted.filter((each) => each.matches(".row"));
  const first = (selector) => rows.find((each) => each.matches(selector));
  const stop = rows.includes(focused) ? focused : (first(".selected") ?? first(".now") ?? first(":not(.pager)"));
  for (const each of rows) if (each.tabIndex !== (each === stop ? 0 : -1)) each.tabIndex = each === stop ? 0 : -1;
  if (focused && document.activeElement !== stop) stop?.focus({ preventScroll: true });
}

/** Makes these the children, and moves none that is in its place. */
function arrange(parent, children) {
  const kept = new Set(children);
  for (const each of [...parent.childNodes]) if (!kept.has(each)) each.remove();
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

const enterList = (list) => list.querySelector('[tabindex="0"]')?.focus();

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
