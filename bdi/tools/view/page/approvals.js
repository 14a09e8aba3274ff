// Every call that has waited for a person, and who decided it.

const APPROVALS_SHOWN = 200;

/** Each with the `line` that made it pending, and the `outcome`: the line that ended the wait. */
function approvalsOf(run) {
  const { kind, parts, agent: members } = run.trace;
  const lineAt = (frame, kinds, agent, id) => run.linesOf(frame).find((line) => kinds.includes(kind[line]) && parts[line].id === id && members[line] === agent);
  return run.agents.flatMap(({ name, calls }) =>
    [...calls.first.keys()].filter((i) => calls.columns.pending[i]).map((i) => {
      const call = calls.span(i);
      const outcome = call.end < Infinity ? lineAt(call.end, ["decide", "cancel"], name, call.id) : undefined;
      return { ...call, text: qualified(name, call.text), line: lineAt(call.first, ["pending"], name, call.id), outcome };
    }),
  ).sort((a, b) => a.first - b.first);
}

/** A decision in words, from the parts of its record. */
function decided({ decision, who }, verb = "approved") {
  if (!decision) return "withdrawn";
  if (decision === "timeout") return "not decided in time";
  return `${decision === "approved" ? verb : decision} by ${who || "somebody unnamed"}`;
}

const decisionOf = (parts) => pairs({ decision: decided(parts), on: parts.when && dated(parts.when), because: parts.because });

class Approvals {
  constructor(page) {
    Object.assign(this, { page, list: byId("approvals") });
  }

  load(run) {
    Object.assign(this, { run, seen: -1 });
    this.grow();
  }

  grow() {
    if (this.seen === this.run.planChanges) return;
    [this.all, this.seen] = [approvalsOf(this.run), this.run.planChanges];
    const waiting = this.all.filter(({ end }) => end === Infinity).length;
    change(byId("tab-approvals"), "Approvals ", this.all.length > 0 && chip(waiting ? "needs" : "quiet", String(waiting || this.all.length)));
  }

  update(frame) {
    const near = this.all.findLastIndex(({ first }) => first <= frame);
    const from = Math.max(Math.min(near - APPROVALS_SHOWN / 2, this.all.length - APPROVALS_SHOWN), 0);
    const rows = this.all.slice(from, from + APPROVALS_SHOWN).map((call) => this.row(call, frame));
    refill(this.list, rows.length ? rows : nothing("No call has waited for a person."), andMore(this.all.length - rows.length, ", at other times"));
  }

  row({ id, text, first, end, line, outcome, confirming }, frame) {
    const { trace, frames } = this.run;
    const parts = trace.parts[outcome] ?? {};
    const edit = parts.decision === "edited" && `to ${trace.text[outcome].replace(/^decide | \(edited\)$/g, "")}`;
    const how = [decided(parts, confirming ? "confirmed" : "approved"), edit, end < Infinity && `at ${clock(frames.at[end])}`].filter(Boolean).join(" ");
    const state = first > frame ? "future" : end > frame ? "now" : "";
    return row(`approval.${state}`, `${id} ${first}`, () => (line === undefined ? this.page.seek(first) : this.page.selectLine(line)),
      h("span.time", clock(frames.at[first])),
      h("span.what", h("code", clipped(text)), h("br"),
        end === Infinity ? chip("needs", `needs ${confirming ? "confirmation" : "approval"}`) : h("span", clipped(how)), " ",
        h("span.dim", clipped([parts.because, parts.when && dated(parts.when)].filter(Boolean).join(" · ")))),
    );
  }
}
