// The screen Chat: a run's conversation, from the stream of its records.

const RECORDS_SILENCE = 12000; // ms; that stream has a heartbeat every five seconds
const NEAR_THE_END = 80; // px

class ChatScreen {
  after = 0; // the number of the last record

  constructor(app, id, signal) {
    Object.assign(this, { app, id, signal });
    const speaks = app.may("say");
    this.conversation = new Conversation(h("ol.messages", { "aria-live": "polite" }), app.may("decide") && ((call, approves) => this.decide(call, approves)));
    [this.title, this.status, this.hint] = [h("h1", "Chat"), h("span"), h("p.dim.hint")];
    this.text = h("textarea", { rows: 2, placeholder: "Write a message", "aria-label": "Message", keydown: (event) => this.press(event), input: () => (this.key = null) });
    this.form = h("form.composer", { submit: (event) => (event.preventDefault(), this.say()), hidden: !speaks && "" }, this.text, h("button.primary.changes", "Send"));
    this.scroller = h("div.chat", { tabindex: 0, role: "region", "aria-label": "Conversation" }, this.conversation.list, this.hint);
    const views = app.may("read") && h("div.group", { role: "group", "aria-label": "View" },
      h("button", { "aria-pressed": "false", click: () => (location.hash = `#/runs/${encodeURIComponent(id)}`) }, "Run"), h("button", { "aria-pressed": "true" }, "Chat"));
    this.hangUp = h("button.changes", { click: () => this.askToHangUp(), hidden: !speaks && "" }, "Hang up…");
    fill(byId("screen"), h("div.head.identity", this.title, this.status, h("span.dim.spacer.wide", `run ${id}`), views, this.hangUp), this.scroller, this.form);
    if (speaks) this.text.focus();
    this.refresh = coalesced(() => this.readStanding().catch(() => {}), LIST_GAP); // the stream reports a loss
    const timer = setInterval(() => document.hidden || this.refresh(), 2000);
    signal.addEventListener("abort", () => clearInterval(timer));
    const stream = {
      open: () => ({ headers: { Accept: "text/event-stream", "Last-Event-ID": this.after } }),
      take: (lines) => this.take(lines),
      isOver: async () => (await this.readStanding()) === "ended",
      silence: RECORDS_SILENCE,
    };
    app.api.follow(`${runPath(id)}/records`, stream, signal).catch((error) => signal.aborted || showProblem(error));
  }

  take(lines) {
    const { scroller } = this;
    const isAtTheEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_THE_END;
    for (const line of lines) {
      if (line.startsWith("id: ")) this.coming = Number(line.slice(4));
      if (!line.startsWith("data: ")) continue;
      this.conversation.add(JSON.parse(line.slice(6)));
      this.after = this.coming;
    }
    this.drawHint();
    if (isAtTheEnd) scroller.scrollTop = scroller.scrollHeight;
    this.refresh();
    return true;
  }

  /** From the list of runs, which does not load the run. */
  async readStanding() {
    const known = [...this.conversation.byCall.values()];
    const run = (await this.app.api.get("runs", { prefix: this.id })).runs.find(({ id }) => id === this.id);
    if (!run || this.signal.aborted) return undefined;
    this.standing = run;
    change(this.title, run.agent);
    change(this.status, statusChip(run.status, run.reason, run.fault));
    if (!this.app.may("read")) this.conversation.keepWaiting(run.pending.map(({ id }) => id), known);
    if (run.status === "ended") this.form.hidden = this.hangUp.hidden = true;
    this.drawHint();
    return run.status;
  }

  drawHint() {
    const { status, pending = [] } = this.standing ?? {};
    const isBusy = this.conversation.state === "thinking";
    const waits = status === "awaiting a person" && !pending.some(({ needs }) => needs === "confirmation");
    const empty = !this.conversation.list.hasChildNodes();
    change(this.hint, status === "paused" ? "The run is paused." : status === "ended" ? "" : waits ? "Waiting for an approver…" : isBusy && status !== "waiting" ? "Working…" : empty && "Nothing has been said yet.");
  }

  press(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    this.say();
  }

  give(events, key) {
    return this.app.api.post(`${runPath(this.id)}/inputs`, { events }, key);
  }

  /** The text stays in the box until the server has it. */
  async say() {
    const message = this.text.value.trim();
    if (!message || this.text.readOnly || this.app.api.isLost) return;
    this.text.readOnly = true;
    try {
      await this.give(`say ${JSON.stringify(message)}`, (this.key ??= newKey()));
      [this.text.value, this.key, this.scroller.scrollTop] = ["", null, this.scroller.scrollHeight];
    } catch (error) {
      notice(error instanceof Refusal ? error.message : NO_ANSWER, "fault");
    }
    this.text.readOnly = false;
  }

  /** The card is itself the second look: it has the exact call. */
  async decide(call, approves) {
    const path = `${runPath(this.id)}/calls/${call.id}/${approves ? "approve" : "reject"}`;
    for (const button of call.element.querySelectorAll("button")) button.disabled = true;
    try {
      await this.app.api.post(path, { needs: "confirmation" }, newKey());
      this.text.focus();
    } catch (error) {
      notice(error instanceof Refusal ? error.message : "The server did not answer.", "fault");
      this.conversation.draw(call);
    }
  }

  askToHangUp() {
    secondLook({ title: "Hang up?", about: h("p", "This closes the conversation, and withdraws any call that waits."), label: "Hang up", isGrave: true, act: (key) => this.give("hang up", key) });
  }
}
