// One exchange with the model at a time: each request, the draft, the corrections and the verdict.

class Exchanges {
  constructor(run, page) {
    Object.assign(this, { run, page, panel: byId("model"), number: -1 });
    this.starts = run.exchanges.map((exchange) => exchange.entries[0].frame);
    fill(byId("tab-model"), "Model", run.exchanges.length > 0 && chip("model", String(run.exchanges.length)));
    if (!run.exchanges.length) fill(this.panel, nothing("No model was asked in this run."));
  }

  /** Shows the exchange of the chosen line, else one that moved in this frame, else the latest. */
  update(frame) {
    if (!this.starts.length) return;
    const { trace } = this.run;
    const here = trace.exchange.slice(countUpTo(trace.frame, frame - 1), countUpTo(trace.frame, frame));
    const chosen = trace.frame[this.page.selected] === frame ? trace.exchange[this.page.selected] : null;
    const number = chosen ?? here.findLast((each) => each !== null) ?? Math.max(countUpTo(this.starts, frame) - 1, 0);
    if (number !== this.number) this.draw(number);
    const entries = [...this.panel.querySelectorAll(".entry")];
    for (const entry of entries) entry.classList.toggle("future", entry.dataset.frame > frame);
    reveal(this.panel, entries.find((entry) => Number(entry.dataset.frame) === frame));
  }

  draw(number) {
    this.number = number;
    const { agent, title, entries } = this.run.exchanges[number];
    const step = (by, label, sign) => {
      const click = () => {
        this.page.selectLine(this.run.trace.exchange.indexOf(number + by));
        (this.panel.querySelector(`[aria-label="${label}"]:enabled`) ?? this.panel).focus();
      };
      return h("button", { "aria-label": label, disabled: !this.run.exchanges[number + by] && "", click }, sign);
    };
    fill(this.panel,
      h("div.heading.split",
        h("code", qualified(agent, clipped(title))),
        h("span.dim", `${number + 1} of ${this.starts.length}`),
        h("div.group", step(-1, "Previous exchange", "‹"), step(1, "Next exchange", "›")),
      ),
      entries.map((entry, i) => h(`div.entry.${entry.kind}`, { "data-frame": entry.frame }, this.entry(entry, entries[i + 1]))),
    ).scrollTop = 0;
  }

  entry(entry, next) {
    const pairs = (named) => h("dl", Object.entries(named).map(([name, text]) => text && [h("dt", name), h("dd.text", text)]));
    switch (entry.kind) {
      case "ask": {
        const title = entry.step ? `Step ${entry.step}` : `Attempt ${entry.attempt}`;
        const request = () => [...entry.messages, ["schema", entry.schema]].map(([role, text]) => [h("div.dim", role), h("pre", text)]);
        return [h("h3", title, " ", h("span.dim", this.page.when(entry.frame))), entry.schema ? folded("What was sent", request) : pairs(Object.fromEntries(entry.messages))];
      }
      case "response": {
        if (entry.reply === null) return pairs({ "no answer": entry.error });
        const tokens = entry.tokens_in + entry.tokens_out;
        const facts = [entry.model, tokens && counted(tokens, "token"), entry.seconds && `${entry.seconds.toFixed(1)} s`, entry.truncated && "cut short"];
        return folded(["Draft ", h("span.dim", facts.filter(Boolean).join(" · "))], () => h("pre.draft", entry.reply), !["thought", "said", "requested"].includes(next?.kind));
      }
      case "thought":
        return pairs({ goal: entry.aim, plan: entry.approach, knows: entry.knowledge, thought: entry.thought });
      case "checklist":
        return pairs({ checklist: entry.items.map(([item, done]) => `${done ? "☑" : "☐"} ${item}`).join("\n") });
      case "said":
        return pairs({ said: entry.reply });
      case "requested":
        return pairs({ calls: entry.calls.map(([, name, written]) => `${name} ${written}`).join("\n") });
      case "observation":
        return pairs({ observed: entry.observation });
      case "correction": {
        const grounds = [entry.law && `law ${entry.law}`, entry.expert, entry.cite].filter(Boolean).join(" · ");
        return [chip(tone(entry.correction), `${entry.correction} ${entry.slot}`), " ", h("span.text", entry.reason), " ", h("span.dim", grounds)];
      }
      case "verdict":
        return [h("span.dim", "verdict "), chip(tone(entry.verdict), entry.verdict), " ", entry.verdict === "unavailable" && h("span.text", entry.because)];
      case "recalled":
        return pairs({ recalled: entry.memories.join("\n") || "nothing" });
      case "remember":
        return pairs({ remembers: entry.summary });
      default:
        return h("code", entry.text);
    }
  }
}
