// The recording, unpacked, and what holds at a frame.

async function loadRun() {
  const element = byId("recording");
  const isPlain = element.dataset.encoding === "json";
  const data = isPlain ? JSON.parse(element.textContent) : await inflate(element.textContent);
  element.remove();
  const frames = {
    at: summed(data.frames.micros).map((micros) => micros / 1e6),
    cycle: summed(data.frames.cycle),
    step: summed(data.frames.step),
  };
  for (const agent of data.agents) {
    for (const name of ["focus", "goals", "plans", "places", "calls", "spent"]) {
      agent[name] = new Track(agent[name]);
    }
    for (const relation of [...agent.relations, ...agent.outputs]) {
      relation.spans = new Track(relation.spans);
      relation.isOutput = agent.outputs.includes(relation);
      relation.agent = agent;
    }
  }
  data.trace.frame = summed(data.trace.frame);
  return { ...data, ...data.run, frames, last: frames.at.length - 1 };
}

function inflate(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function summed(differences) {
  let sum = 0;
  return Float64Array.from(differences).map((difference) => (sum += difference));
}

/** How many of the rising `numbers` are at most `limit`. */
function countUpTo(numbers, limit) {
  let [low, high] = [0, numbers.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (numbers[middle] <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Spans in the order of their first frames, column by column. A span's `end` is not in it. */
class Track {
  constructor({ first, length, ...columns }) {
    this.first = summed(first);
    this.end = this.first.map((frame, i) => (length[i] ? frame + length[i] : Infinity));
    this.columns = columns;
    this.size = length.length;
  }

  /** The numbers of the spans that cover a frame. */
  indexesAt(frame) {
    const [found, end] = [[], this.end];
    for (let i = 0, n = countUpTo(this.first, frame); i < n; i++) if (end[i] > frame) found.push(i);
    return found;
  }

  span(i) {
    const span = { first: this.first[i], end: this.end[i] };
    for (const name in this.columns) span[name] = this.columns[name][i];
    return span;
  }

  at(frame) {
    return this.indexesAt(frame).map((i) => this.span(i));
  }
}

const qualified = (agent, text) => (agent ? `${agent}.${text}` : text);
const term = (name, args) => (args.length ? `${name}(${args.join(", ")})` : name);

function factText(relation, i) {
  const values = relation.columns.map((_, column) => relation.spans.columns[column][i]);
  return relation.isOutput ? `${relation.name} = ${values[0]}` : term(relation.name, values);
}

const TONES = Object.fromEntries(
  Object.entries({
    running: "start resume resuming running",
    suspended: "pause suspend suspending suspended held pending gaps gap missing",
    aborted: "abort aborting impossible stuck never breach refuse bad unavailable malformed",
    failed: "fail error",
    done: "done achieved sound",
    model: "ask response retry correction proposal verdict thought observation recall recalled remember",
  }).flatMap(([tone, words]) => words.split(" ").map((word) => [word, tone])),
);

/** The colour that goes with a kind of record, a state or a verdict. */
const tone = (word) => (Object.hasOwn(TONES, word) ? TONES[word] : "quiet");
