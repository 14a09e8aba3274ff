// JSON for people: a model's draft, a call's arguments, a tool's result.

const ITEMS_SHOWN = 50;
const DEPTH_SHOWN = 6;
const TABLE_COLUMNS = 6;

const isObject = (value) => value !== null && typeof value === "object" && !Array.isArray(value);

/** As `JSON.parse`, but a whole number that a float would round is kept as it was written. */
function parseExactly(text) {
  const isRounded = (value, source) => typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source ?? "");
  return JSON.parse(text, (_, value, { source } = {}) => (isRounded(value, source) && JSON.rawJSON ? JSON.rawJSON(source) : value));
}

/** The object or list in a text, also within a fence; else undefined. */
function jsonIn(text) {
  try {
    const value = parseExactly(text.trim().replace(/^```\w*\s*|\s*```$/g, ""));
    return typeof value === "object" && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}

function valueView(value, depth = 0) {
  if (value === null || typeof value !== "object" || JSON.isRawJSON?.(value) || depth >= DEPTH_SHOWN) {
    return h("span.text", clipped(typeof value === "string" && value ? value : JSON.stringify(value), 5000));
  }
  const entries = Object.entries(value);
  if (!entries.length) return h("span.dim", "none");
  const [shown, more] = [entries.slice(0, ITEMS_SHOWN), andMore(entries.length - ITEMS_SHOWN)];
  if (isObject(value)) return h("div", h("dl.value", shown.map(([name, each]) => [h("dt", clipped(name)), h("dd", valueView(each, depth + 1))])), more);
  const items = shown.map(([, each]) => each);
  const names = items.every(isObject) ? [...new Set(items.flatMap(Object.keys))] : [];
  if (!names.length || names.length > TABLE_COLUMNS) return h("div", h("ul.value", items.map((each) => h("li", valueView(each, depth + 1)))), more);
  const cells = (item) => names.map((name) => h("td", Object.hasOwn(item, name) && valueView(item[name], depth + 1)));
  return h("div", h("table.value", h("tr", names.map((name) => h("th", clipped(name)))), items.map((item) => h("tr", cells(item)))), more);
}

function textOrValue(text) {
  const value = jsonIn(text);
  return value === undefined ? h("div.text", clipped(text, 20000)) : valueView(value);
}

function checklistView(items) {
  const mark = (isDone) => h("span.sign", { role: "img", "aria-label": isDone ? "done" : "to do" }, isDone ? "☑" : "☐");
  return h("ul.checklist", items.map(([text, isDone]) => h(`li.${isDone ? "dim" : ""}`, mark(isDone), " ", h("span.text", clipped(text, 2000)))));
}
