// One exchange with the model at a time: each request, the draft, the corrections and the verdict.

const ENTRIES_SHOWN = 400;

class Exchanges {
  constructor(page) {
    Object.assign(this, { page, panel: byId("model") });
  }

  load(run) {
    Object.assign(this, { run, shown: "" });
    this.grow();
  }

  grow() {
    this.all = [...this.run.exchanges.values()];
    change(byId("tab-model"), "Model ", this.all.length > 0 && chip("quiet", String(this.all.length)));
  }

  /** Shows the exchange of the chosen line, else one that moved in this frame, else the latest. */
  update(frame) {
    if (!this.all.length) return change(this.panel, nothing("No model was asked in this run."));
    const { trace, exchanges } = this.run;
    const moved = [...this.run.linesOf(frame), this.page.pick?.line].map((line) => trace.exchange[line]).findLast((each) => each != null);
    const exchange = exchanges.get(moved) ?? this.all.findLast(({ entries }) => entries[0].frame <= frame) ?? this.all[0];
    const reached = exchange.entries.findLastIndex((entry) => entry.frame <= frame);
    const from = Math.max(Math.floor((2 * reached) / ENTRIES_SHOWN) - 1, 0) * (ENTRIES_SHOWN / 2);
    const shown = [exchange.number, exchange.entries.length, this.all.length, from].join();
    if (shown !== this.shown) this.draw(exchange, from);
    this.shown = shown;
    const entries = [...this.panel.querySelectorAll(".entry")];
    for (const entry of entries) entry.classList.toggle("future", entry.dataset.frame > frame);
    reveal(this.panel, entries.find((entry) => Number(entry.dataset.frame) === frame));
  }

  /** A plan that asks the same again, having had no sound answer, goes on counting. */
  attemptsBefore(place) {
    const { agent, title } = this.all[place];
    let attempts = 0;
    for (const { entries } of this.all.slice(0, place).filter((each) => each.agent === agent && each.title === title).reverse()) {
      if (entries.findLast(({ kind }) => kind === "verdict")?.verdict === "sound") break;
      attempts += entries.findLast(({ kind }) => kind === "ask")?.attempt ?? 0;
    }
    return attempts;
  }

  draw(exchange, from) {
    const [{ agent, title, entries }, place] = [exchange, this.all.indexOf(exchange)];
    const step = (by, label, sign) => {
      const click = () => {
        this.page.selectLine(this.run.trace.exchange.indexOf(this.all[place + by].number));
        (this.panel.querySelector(`[aria-label="${label}"]:enabled`) ?? this.panel).focus();
      };
      return h("button", { "aria-label": label, disabled: !this.all[place + by] && "", click }, sign);
    };
    const earlier = this.attemptsBefore(place);
    let request = "The request";
    const drawn = entries.slice(from, from + ENTRIES_SHOWN).map((entry, i) => {
      if (entry.kind === "ask") {
        const attempt = `Attempt ${earlier + entry.attempt}`;
        request = !entry.step ? attempt : `Step ${entry.step}${earlier + entry.attempt > 1 ? `, ${attempt.toLowerCase()}` : ""}`;
      }
      return h(`div.entry.${entry.kind}`, { "data-frame": entry.frame }, this.entry(entry, entries[from + i + 1], request));
    });
    const heading = h("div.heading.split", h("code", qualified(agent, clipped(title))), h("span.dim", `${place + 1} of ${this.all.length}`),
      h("div.group", step(-1, "Previous exchange", "‹"), step(1, "Next exchange", "›")));
    fill(this.panel, heading, drawn, andMore(entries.length - drawn.length, ", at other times")).scrollTop = 0;
  }

  entry(entry, next, request) {
    const title = (text) => h("h3", text, " ", h("span.dim", this.page.when(entry.frame)));
    switch (entry.kind) {
      case "ask": {
        const sent = () => [...entry.messages, ["schema", entry.schema]].map(([role, text]) => [h("div.dim", role), h("pre", { tabindex: 0 }, text)]);
        return [title(request), entry.schema ? folded("What was sent", sent) : pairs(Object.fromEntries(entry.messages))];
      }
      case "retry":
        return title(`${request}, try ${entry.tries + 1}`);
      case "response": {
        if (entry.reply === null) return pairs({ "no answer": entry.error });
        const tokens = entry.tokens_in + entry.tokens_out;
        const facts = [entry.model, tokens && counted(tokens, "token"), entry.seconds && `${entry.seconds.toFixed(1)} s`, entry.truncated && "cut short"];
        const draft = () => [h("div.draft", textOrValue(entry.reply)), folded("As it was written", () => h("pre", { tabindex: 0 }, entry.reply))];
        return folded(["Draft ", h("span.dim", facts.filter(Boolean).join(" · "))], draft, !/^(thought|said|requested)$/.test(next?.kind));
      }
      case "thought":
        return pairs({ goal: entry.aim, plan: entry.approach, knows: entry.knowledge, thought: entry.thought });
      case "observation":
        return pairs({ observed: entry.observation });
      case "checklist":
        return checklistView(entry.items);
      case "requested":
        return pairs({ calls: entry.calls.map(([, name, written]) => `${name} ${written}`).join("\n") });
      case "said":
        return pairs({ said: entry.reply });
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
        return h("code", clipped(entry.text, 5000));
    }
  }
}
