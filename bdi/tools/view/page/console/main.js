// The console: signing in, the screen that the address names, and what every screen shares.

const TOKEN = "bdi token";
const POLL = 2000; // ms
// Only for what to offer: the server decides.
const MAY = {
  read: ["viewer", "operator", "approver", "admin"],
  start: ["user", "operator", "admin"],
  say: ["user", "operator", "admin"],
  steer: ["operator", "admin"],
  decide: ["user", "approver", "admin"],
};

function showProblem(error) {
  fill(byId("screen"), h("div.sheet.narrow", h("h1", "This cannot be shown"), h("p.text", error.message), h("a", { href: "#/runs" }, "Back to the runs")));
}

class ConsoleApp {
  session = new AbortController();
  screen = new AbortController();

  constructor(token) {
    this.api = new Api(token, { changed: (isLost) => this.showLink(isLost), rejected: () => this.me && this.signOut("The token is no longer valid.") });
  }

  may(deed) {
    return MAY[deed].includes(this.me.role);
  }

  async start() {
    this.me = await this.api.get("me");
    const { signal } = this.session;
    fill(byId("caller"), `${this.me.name} · ${this.me.role} · ${this.me.tenant}`);
    byId("top").hidden = false;
    byId("sign-out").addEventListener("click", () => this.signOut(), { signal });
    addEventListener("hashchange", () => this.route(), { signal });
    addEventListener("offline", () => this.poll(), { signal });
    this.showLink(false);
    this.route();
    this.keepPolling(signal);
  }

  signOut(why) {
    if (this.session.signal.aborted) return;
    for (const controller of [this.session, this.screen]) controller.abort();
    for (const store of [sessionStorage, localStorage]) store.removeItem(TOKEN);
    for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
    showSignIn(why);
  }

  route() {
    if (location.hash.startsWith("#token=")) return location.reload();
    this.screen.abort();
    const { signal } = (this.screen = new AbortController());
    const [, path, query] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
    const [, first, written, view] = path.split("/");
    const id = first === "runs" && written && new URLSearchParams(`id=${written}`).get("id");
    const isInbox = first === "inbox" || (!first && this.me.role === "approver");
    for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
    byId("to-runs").ariaCurrent = isInbox ? null : "page";
    byId("to-inbox").ariaCurrent = isInbox ? "page" : null;
    this.title = id ? `Run ${id.slice(0, 8)}` : isInbox ? "Inbox" : "Runs";
    this.shown = null;
    if (!id) (isInbox ? showInbox : showRuns)(this, query, signal);
    else this.shown = view === "chat" || !this.may("read") ? new ChatScreen(this, id, signal) : new LiveRun(this, id, query, signal);
    this.retitle();
  }

  retitle() {
    document.title = printable(`${this.api.isLost ? "Not live · " : ""}${this.waiting ? `(${this.waiting}) ` : ""}${this.title} · bdi`);
  }

  /** The newest run's first. Each has the `order` in which it came. */
  async readPending(patience) {
    const { pending, next } = await this.api.get("pending", {}, { patience });
    if (this.session.signal.aborted) return [];
    this.waiting = pending.length;
    change(byId("to-inbox"), "Inbox", pending.length > 0 && [" ", chip("needs", `${pending.length}${next ? "+" : ""}`)]);
    this.retitle();
    const runs = [...new Set(pending.map(({ run }) => run))];
    return pending.map((call) => ({ ...call, order: runs.indexOf(call.run) }));
  }

  async poll() {
    const isWell = await this.readPending(SILENCE).then(() => true, (error) => !isPassing(error));
    this.api.report("poll", isWell);
  }

  async keepPolling(signal) {
    while (!signal.aborted) {
      await this.poll();
      await pause(this.api.isLost ? RETRY : POLL, signal);
    }
  }

  showLink(isLost) {
    if (this.session.signal.aborted) return;
    document.body.classList.toggle("disconnected", isLost);
    fill(byId("lost"), isLost && [h("b", "Not live."), ` The connection to the server was lost at ${new Date().toLocaleTimeString()}. What you see is from before then. Trying again…`]).hidden = !isLost;
    fill(byId("link-state"), isLost ? "Not connected" : "Connected");
    this.shown?.page?.describe();
    this.retitle();
  }
}

/** A token is kept for this tab only, unless the person asks for more. */
async function signIn(token, store) {
  try {
    if (!/^[\x21-\x7e]+$/.test(token)) throw new Refusal(401, "");
    await new ConsoleApp(token).start();
    store?.setItem(TOKEN, token);
  } catch (error) {
    const isUnknown = error.status === 401;
    if (isUnknown) for (const each of [sessionStorage, localStorage]) each.removeItem(TOKEN);
    showSignIn(isUnknown ? "That token is unknown, or has been revoked." : "The server cannot be reached.", isUnknown ? "" : token);
  }
}

function showSignIn(why, known = "") {
  const token = h("input", { type: "password", autocomplete: "current-password", required: "" });
  const keep = h("input", { type: "checkbox" });
  const submit = (event) => (event.preventDefault(), signIn(token.value.trim(), keep.checked ? localStorage : sessionStorage));
  [byId("top").hidden, byId("lost").hidden, document.title, token.value] = [true, true, "Sign in · bdi", known];
  document.body.classList.remove("disconnected");
  fill(byId("notice"));
  fill(byId("screen"), h("form.card.sign-in", { submit }, h("h1", "Sign in to bdi"),
    field("Token", token), h("p.dim", h("code", "bdi token"), " makes one."), h("label.check", keep, "Stay signed in on this device"),
    why && h("p.problem", { role: "alert" }, why), h("button.primary", "Sign in")));
  token.focus();
}

// The part of an address after `#` is never sent. A token in it is taken out of the history at once.
const [, offered] = location.hash.match(/^#token=(.+)$/) ?? [];
if (offered) history.replaceState(null, "", "#");
const remembered = offered ?? sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN);
if (remembered) await signIn(remembered, offered && sessionStorage);
else showSignIn();
document.body.removeAttribute("aria-busy");
