// Requests to the server that the page came from, and whether it can be reached.
//
// Addresses are relative, so the console also works under a proxy's prefix. The token travels only in a header.

const PATIENCE = 30000; // ms, for an answer
const SILENCE = 3000; // ms, after which a stream with a heartbeat every second counts as lost
const RETRY = 1000;

class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

const pause = (ms, signal) => new Promise((done) => {
  const finish = () => (clearTimeout(timer), signal?.removeEventListener("abort", finish), done());
  const timer = setTimeout(finish, ms);
  signal?.addEventListener("abort", finish);
});
const runPath = (id) => `runs/${encodeURIComponent(id)}`;
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
const isPassing = (error) => !(error instanceof Refusal) || error.status === 429 || error.status > 500;

class Api {
  failing = new Set(); // the streams and polls that have lost the server

  /** `changed` is called when the server is lost or found, and `rejected` when it refuses the token. */
  constructor(token, { changed, rejected }) {
    Object.assign(this, { token, changed, rejected });
  }

  get isLost() {
    return this.failing.size > 0;
  }

  report(what, isWell) {
    const was = this.isLost;
    this.failing[isWell ? "delete" : "add"](what);
    if (was !== this.isLost) this.changed(this.isLost);
  }

  async fetch(path, { query = {}, headers, ...options }) {
    const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value !== undefined && value !== ""));
    const response = await fetch(given.size ? `${path}?${given}` : path, { ...options, headers: { ...headers, Authorization: `Bearer ${this.token}` } });
    if (response.ok) return response;
    const { detail } = await response.json().catch(() => ({}));
    if (response.status === 401) this.rejected();
    throw new Refusal(response.status, detail ?? `The server answered ${response.status}.`);
  }

  async get(path, query, { patience = PATIENCE, parse = parseExactly } = {}) {
    return parse(await (await this.fetch(path, { query, signal: AbortSignal.timeout(patience) })).text());
  }

  /** With the same `key`, a request that got no answer can be made again, and takes effect once. */
  async post(path, body, key) {
    const headers = { "Content-Type": "application/json", "Idempotency-Key": key };
    return (await this.fetch(path, { method: "POST", headers, body: JSON.stringify(body), signal: AbortSignal.timeout(PATIENCE) })).json();
  }

  /** Gives `take` the lines of a stream, in the batches in which they come, until it ends or is silent. */
  async read(path, options, take, signal, silence) {
    const stop = new AbortController();
    const abort = () => stop.abort();
    let [timer, rest] = [setTimeout(abort, silence), ""];
    signal.addEventListener("abort", abort);
    try {
      const reader = (await this.fetch(path, { ...options, signal: stop.signal })).body.getReader();
      for (let chunk, decoder = new TextDecoder(); !(chunk = await reader.read()).done; ) {
        clearTimeout(timer);
        const lines = decoder.decode(chunk.value, { stream: true }).split("\n");
        lines[0] = rest + lines[0];
        rest = lines.pop();
        if (!signal.aborted) take(lines.filter(Boolean));
        timer = setTimeout(abort, silence);
      }
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", abort);
      abort();
    }
  }

  /**
   * Keeps a stream open until `signal`, or until `isOver` says that its end was meant. `open` gives each attempt's
   * options, and `take` says whether what is shown is now up to date. A browser allows a server only six
   * connections, so a tab that has been hidden for `grace` gives its own up.
   */
  async follow(path, { open = () => ({}), take, closed, isOver, silence = SILENCE, grace = 0 }, signal) {
    const name = Symbol(path);
    try {
      while (!signal.aborted) {
        const attempt = await whileVisible(grace, signal);
        if (signal.aborted) return;
        try {
          await this.read(path, open(), (lines) => take(lines) && this.report(name, true), attempt.signal, silence);
          if (await isOver?.()) return;
        } catch (error) {
          if (!isPassing(error)) throw error;
        } finally {
          if (!signal.aborted) closed?.();
        }
        const wasHidden = attempt.signal.aborted;
        attempt.abort();
        if (!wasHidden) this.report(name, false), await pause(RETRY, signal);
      }
    } finally {
      this.report(name, true);
    }
  }
}

/** Waits until the tab is visible. Gives a controller that is aborted once it has been hidden for `grace`. */
async function whileVisible(grace, signal) {
  while (document.hidden && !signal.aborted) await new Promise((done) => document.addEventListener("visibilitychange", done, { once: true }));
  const attempt = new AbortController();
  let timer;
  const look = () => (clearTimeout(timer), document.hidden && (timer = setTimeout(() => attempt.abort(), grace)));
  document.addEventListener("visibilitychange", look, { signal: attempt.signal });
  signal.addEventListener("abort", () => attempt.abort(), { signal: attempt.signal });
  if (signal.aborted) attempt.abort();
  return attempt;
}

/** A function that runs `work` now, or if that is under way or has just been, once more after it. */
function coalesced(work, gap) {
  let [isBusy, isWanted] = [false, false];
  return async () => {
    isWanted = true;
    if (isBusy) return;
    for (isBusy = true; isWanted; await pause(gap)) {
      isWanted = false;
      await work();
    }
    isBusy = false;
  };
}
