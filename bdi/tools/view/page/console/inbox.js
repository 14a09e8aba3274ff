// The screen Inbox: each call that waits for this person, with the rule and the beliefs behind it.

const CALLS_IN_THE_INBOX = 100;
const PROVED_AT_FIRST = 5;

function showInbox(app, _, signal) {
  const [list, empty, more, cards] = [h("div.cards"), nothing("Loading…"), h("div"), new Map()];
  fill(byId("screen"), h("div.head.identity", h("h1", "Inbox"), h("span.dim", "Calls that wait for you, oldest first")), h("div.sheet.narrow", list, empty, more));
  const refresh = keepReading(app, async () => {
    const calls = (await app.readPending()).toSorted((a, b) => b.order - a.order || a.id - b.id);
    const keyed = new Map(calls.map((call) => [JSON.stringify([call.run, call.id, call.needs, call.text]), call]));
    for (const key of cards.keys()) if (!keyed.has(key)) cards.delete(key);
    // A card stays where it is, so that no button moves under a finger as calls come in.
    for (const [key, call] of keyed) {
      if (!cards.has(key) && cards.size < CALLS_IN_THE_INBOX) cards.set(key, callCard(app, call, cards.size < PROVED_AT_FIRST, refresh));
    }
    arrange(list, [...cards.values()]);
    fill(empty, app.may("decide") ? "Nothing waits for you." : `The role ${app.me.role} decides nothing. Runs shows which calls wait for others.`).hidden = cards.size > 0;
    change(more, andMore(calls.length - cards.size, ", which follow as these are decided"));
  }, signal);
}

const argumentsView = ({ params, args }) => valueView(Object.fromEntries(params.map((name, i) => [name, args[i]])));

function callCard(app, call, isProved, refresh) {
  const isApproval = call.needs === "approval";
  const button = (kind, label, open) => h(`button.changes.${kind}`, { click: () => open(app, call, refresh) }, label);
  return h("article.card", { "aria-label": clipped(call.text, 120) },
    h("div.split", h("h2", h("code", call.name)), chip("needs", `needs ${call.needs}`), h("span.spacer"),
      h("a", { href: runAddress(app.me, call.run) }, `${call.agent} ${call.run.slice(0, 8)}`)),
    h("p.dim", [`call ${call.id}`, `run started by ${call.started_by}`, call.deadline !== null && `times out ${dated(Date.parse(call.created) + call.deadline * 1000)}`].filter(Boolean).join(" · ")),
    call.params.length > 0 && h("div.arguments", argumentsView(call)),
    app.may("read") && folded("The rule and the beliefs behind it", () => groundsOfCall(app, call), isProved),
    h("div.actions", button("primary", isApproval ? "Approve" : "Confirm", approveCall),
      app.me.role !== "user" && call.params.length > 0 && button("", "Edit", editCall), button("", isApproval ? "Reject" : "Decline", rejectCall)));
}

function groundsOfCall({ api }, call) {
  const place = h("div", nothing("Asking…"));
  api.get(`${runPath(call.run)}/why`, { q: `pending ${call.text}` }).then((proof) => {
    const root = proofNode(proof);
    fill(place, proofTree(root.kind === "history" && root.holds ? root.children().at(-1) : root));
  }, (error) => fill(place, h("p.problem.text", error.message)));
  return place;
}

/** `needs` makes the server refuse if the call has moved on to another person meanwhile. */
async function decideCall({ api }, call, verb, body, key) {
  const { records } = await api.post(`${runPath(call.run)}/calls/${call.id}/${verb}`, { needs: call.needs, ...body }, key);
  const refusal = verb === "approve" && records.find(({ kind, what }) => kind === "refuse" && what.startsWith(`call ${call.name.split(".").at(-1)}`));
  if (refusal) notice(`Decided, but the call was refused: ${refusal.because}`, "fault");
  else notice(`${verb === "reject" ? "Rejected" : call.needs === "approval" ? "Approved" : "Confirmed"}: ${body.args ? `${call.name}, as edited` : call.text}`);
}

function approveCall(app, call, done) {
  const verb = call.needs === "approval" ? "Approve" : "Confirm";
  secondLook({
    title: `${verb} this call?`, label: verb,
    about: [h("pre", call.text), h("p.dim", "It is made once every gate has let it through, and cannot be taken back.")],
    act: (key) => decideCall(app, call, "approve", {}, key).then(() => void done?.()),
  });
}

function rejectCall(app, call, done) {
  const [why, verb] = [h("input", { autocomplete: "off" }), call.needs === "approval" ? "Reject" : "Decline"];
  secondLook({
    title: `${verb} this call?`, label: verb, isGrave: true, about: h("pre", call.text), fields: field("Reason", why, "goes to the plan and the journal"),
    act: (key) => decideCall(app, call, "reject", { why: why.value }, key).then(() => void done?.()),
  });
}

function editCall(app, call, done) {
  const isText = (i) => typeof call.args[i] === "string";
  const written = call.args.map((value, i) => (isText(i) ? value : JSON.stringify(value)));
  const inputs = written.map((text) => (text.length > 60 || /[\r\n]/.test(text) ? Object.assign(h("textarea", { rows: 3 }), { value: text }) : h("input", { value: text, autocomplete: "off" })));
  const before = inputs.map(({ value }) => value);
  let args;
  const read = (i) => {
    try {
      return isText(i) ? inputs[i].value : parseExactly(inputs[i].value);
    } catch {
      throw new Error(`${call.params[i]} must be written like ${clipped(written[i], 60)}`);
    }
  };
  const review = () => {
    const changed = [...inputs.keys()].filter((i) => inputs[i].value !== before[i]);
    if (!changed.length) throw new Error("Nothing has been changed.");
    args = Object.fromEntries(changed.map((i) => [call.params[i], read(i)]));
    return h("dl", changed.map((i) => [h("dt", call.params[i]), h("dd.text", h("del", written[i]), " → ", h("b", inputs[i].value))]));
  };
  secondLook({
    title: "Edit and approve", label: "Approve as edited", about: h("pre", call.text), review,
    fields: inputs.map((input, i) => field(call.params[i], input)),
    act: (key) => decideCall(app, call, "approve", { args }, key).then(() => void done()),
  });
}
