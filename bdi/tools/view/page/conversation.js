// A conversation, put together from its records as `--json` prints them.
//
// A model's calls come in one `requested` record and then pass the gate in order, each closed by an
// `observation`. A reader who may see only what was said gets just the calls that are theirs to confirm.

const MESSAGES_KEPT = 1000;

class Conversation {
  open = []; // tool calls that have no observation yet
  byCall = new Map();
  prompts = new Set(); // the conversations, as against the run's other prompts
  state = "listening";

  /** With `decide(call, approves)`, a call that waits for the user has buttons. */
  constructor(list, decide) {
    Object.assign(this, { list, decide });
  }

  add(record) {
    const { kind } = record;
    if (kind === "heard") this.say("user", record.who || "User", record.message, record), (this.state = "thinking");
    else if (kind === "said") this.say("assistant", record.prompt, record.reply, record), (this.state = record.final ? "listening" : "thinking");
    else if (kind === "requested") for (const [, name, written] of record.calls) this.open.push(this.card(record, name, written));
    else if (kind === "observation") this.close(record);
    else if (kind === "correction" && this.prompts.has(record.prompt) && !this.current(record, record.prompt)) this.note("needs", `A reply was held back: ${record.reason}`);
    else if (kind === "checklist") this.showChecklist(record);
    else if (kind === "hangup") this.note("quiet", `${record.who || "The user"} hung up.`);
    else if (kind === "verdict" && this.prompts.has(record.prompt)) this.end(record);
    else if (kind === "end") this.note(record.fault ? "fault" : "quiet", `The run has ended: ${record.because}`), (this.state = "ended");
    else this.follow(record);
    if (kind === "said" || kind === "requested" || (kind === "ask" && !record.schema)) this.prompts.add(record.prompt);
  }

  /** Only the latest is kept, at the place where it last changed. */
  showChecklist({ items }) {
    this.checklist?.remove();
    this.checklist = this.append(h("li.tool", h("div.dim", "Checklist"), checklistView(items)));
  }

  /** For a reader who is not told how a call ended: all but these no longer wait. */
  keepWaiting(ids, known) {
    for (const call of known.filter(({ id, verdict }) => verdict === "needs confirmation" && !ids.includes(id))) {
      this.draw(Object.assign(call, { verdict: "no longer waiting" }));
    }
  }

  end({ verdict, because }) {
    this.note(tone(verdict), verdict === "closed" ? "The conversation is closed." : `The conversation has stopped: ${because}`);
    this.state = "listening";
  }

  current({ agent = "" }, prompt) {
    return this.open.find((call) => call.agent === agent && call.prompt === prompt);
  }

  /** A record of the gate, or of the call's result. */
  follow(record) {
    const { kind, id, source = "" } = record;
    let call = this.byCall.get(id) ?? (source.startsWith("model:") ? this.current(record, source.slice(6)) : null);
    if (kind === "confirm") call ??= this.open.find(({ name, verdict }) => name === record.action && verdict === "queued") ?? this.card(record, record.action, "");
    if (kind === "pending" && call?.verdict === "needs confirmation") return;
    if (!call || !/^(call|pending|confirm|decide|result|refuse|cancel)$/.test(kind)) return;
    if (id !== undefined) this.byCall.set((call.id = id), call);
    // What a person confirms is the runtime's own wording of the call, never the model's.
    if (/^(pending|confirm|call)$/.test(kind)) call.exact = record.text.replace(/^(pending|call|ask the user to confirm) /, "");
    if (kind === "refuse") call.exact = record.what.replace(/^call /, "");
    if (kind === "decide") call.decision = [decided(record, call.verdict === "needs confirmation" ? "confirmed" : "approved"), record.because].filter(Boolean).join(": ");
    const verdicts = {
      call: "running", pending: "needs approval", confirm: "needs confirmation", refuse: "refused", cancel: "cancelled",
      decide: /^(approved|edited)$/.test(record.decision) ? "allowed" : "rejected", result: record.error == null ? "done" : "failed",
    };
    Object.assign(call, { verdict: verdicts[kind], reason: kind === "refuse" ? record.because : record.error });
    if (kind === "confirm") this.state = "listening";
    if (kind === "decide" && call.prompt) this.state = "thinking";
    if (/^(result|cancel)$/.test(kind) || call.verdict === "rejected") this.byCall.delete(id);
    this.draw(call);
  }

  close(record) {
    const call = this.current(record, record.prompt);
    if (!call) return;
    this.open.splice(this.open.indexOf(call), 1);
    this.byCall.delete(call.id);
    call.result = record.observation;
    if (call.verdict === "queued") {
      const isRefused = /^(refused|not run)/i.test(call.result);
      Object.assign(call, { verdict: isRefused ? "refused" : "answered", reason: isRefused && call.result });
    }
    this.draw(call);
  }

  card({ agent = "", prompt }, name, written) {
    const call = { agent, prompt, name, written, verdict: "queued", element: this.append(h("li.tool")) };
    this.draw(call);
    return call;
  }

  draw(call) {
    const { name, written, verdict, reason, result, decision, exact, element } = call;
    const colour = verdict.startsWith("needs") ? "needs" : /^(refused|failed)$/.test(verdict) ? "fault" : "quiet";
    const button = (kind, label, approves) => h(`button.changes.${kind}`, { type: "button", click: () => this.decide(call, approves) }, label);
    element.className = `tool ${colour}`;
    fill(element,
      h("div.split", h("code.what", clipped(exact ?? name, 20000)), chip(colour, verdict)),
      !exact && written && written !== "{}" && textOrValue(written),
      reason && h("p.text", clipped(reason, 5000)),
      decision && h("p.dim", clipped(decision)),
      result && !reason && verdict !== "rejected" && folded("Result", () => textOrValue(result)),
      verdict === "needs confirmation" && this.decide && h("div.actions", button("primary", "Confirm", true), button("", "Decline", false)),
    );
  }

  say(role, who, text, { when, at }) {
    if (when) this.epoch = Date.parse(when) - at * 1000; // only a person's word has a date
    this.append(h(`li.message.${role}`, h("div.dim", clipped(who, 80), " · ", this.epoch ? dated(this.epoch + at * 1000) : clock(at)), h("div.text", text)));
  }

  note(colour, text) {
    this.append(h(`li.note.${colour}`, clipped(text, 2000)));
  }

  append(item) {
    this.list.append(item);
    if (this.list.childElementCount > MESSAGES_KEPT) this.list.firstElementChild.remove();
    return item;
  }
}
