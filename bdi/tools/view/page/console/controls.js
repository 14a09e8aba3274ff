// What an operator can do to a run: tell, send, pause and cancel. Each is a line of an events file, or its own route.

const isTextType = (type) => type === "String" || type.startsWith('"');

function valueField(name, type) {
  const options = type === "Bool" ? ["true", "false"] : /^"[^"\\]*"( \| "[^"\\]*")*$/.test(type) ? type.split(" | ").map((each) => each.slice(1, -1)) : null;
  const input = options ? h("select", options.map((each) => h("option", { value: each }, each))) : h("input", { autocomplete: "off" });
  const read = (mayBeAny) => {
    if (mayBeAny && !input.value) return "_";
    if (isTextType(type)) return JSON.stringify(input.value);
    if (!input.value.trim()) throw new Error(`Give a value for ${name}.`);
    return input.value.trim();
  };
  return { element: field(name, input, type), read };
}

/** A dialog in which one of the `subjects` is chosen, each with its fields as `name: type`. `line` words the input. */
function inputDialog({ api }, run, { title, label, noun, subjects, extra, line }) {
  const [chosen, values] = [h("select", [...subjects.keys()].map((name) => h("option", name))), h("div")];
  let [fields, events] = [];
  const choose = () => {
    fields = subjects.get(chosen.value).map((each) => valueField(...each.split(/: (.*)/s, 2)));
    fill(values, fields.map(({ element }) => element));
  };
  chosen.addEventListener("change", choose);
  choose();
  secondLook({
    title, label, fields: [extra, field(noun, chosen), values],
    review: () => [h("pre", (events = line(chosen.value, fields))), h("p.dim", `${run.name} ${run.id} acts on this at once. The journal keeps it.`)],
    act: async (key) => {
      const { records } = await api.post(`${runPath(run.id)}/inputs`, { events }, key);
      const refusal = records.find(({ kind, what }) => kind === "refuse" && what.startsWith("+"));
      notice(refusal?.text ?? `Taken: ${events}`, refusal ? "fault" : "quiet");
    },
  });
}

const declaredIn = (run, part) => new Map(run.agents.flatMap((agent) => Object.entries(agent[part] ?? {}).map(([name, each]) => [qualified(agent.name, name), each])));

function tellRun(app, run) {
  const verb = h("select", h("option", { value: "sense" }, "holds"), h("option", { value: "retract" }, "no longer holds; a blank matches any value"));
  inputDialog(app, run, {
    title: "Tell the run", label: "Tell", noun: "Belief", subjects: declaredIn(run, "beliefs"), extra: field("It", verb),
    line: (name, fields) => `${verb.value} ${term(name, fields.map(({ read }) => read(verb.value === "retract")))} from human ${JSON.stringify(app.me.name)}`,
  });
}

function sendToRun(app, run) {
  const subjects = new Map([...declaredIn(run, "inputs")].map(([name, type]) => [name, [`value: ${type}`]]));
  inputDialog(app, run, { title: "Send to an input", label: "Send", noun: "Input", subjects, line: (name, [value]) => `send ${name} ${value.read()}` });
}

const STEERING = {
  pause: ["Pause", "Every plan is suspended, and each output goes to its safe value. Readings still arrive."],
  unpause: ["Unpause", "The goals go on, and their plans write the outputs again."],
  cancel: ["Cancel", "Every plan is aborted and the run ends. This cannot be undone."],
};

function steerRun({ api }, run, verb) {
  const [[word, effect], reason, isGrave] = [STEERING[verb], h("input", { autocomplete: "off" }), verb === "cancel"];
  secondLook({
    title: `${word} ${run.name}?`, label: `${word} the run`, isGrave, about: [h("p.dim", `run ${run.id}`), h("p", effect)], fields: isGrave && field("Reason", reason),
    act: (key) => api.post(`${runPath(run.id)}/${verb}`, reason.value ? { reason: reason.value } : {}, key),
  });
}

function runControls(app, run) {
  const button = (label, click) => h("button.changes", { click }, label);
  const verb = run.status === "paused" ? "unpause" : "pause";
  return [
    run.status === "awaiting a person" && app.may("decide") && h("a", { href: "#/inbox" }, "Open the inbox"),
    app.may("steer") && run.status !== "ended" && [
      declaredIn(run, "beliefs").size > 0 && button("Tell…", () => tellRun(app, run)),
      declaredIn(run, "inputs").size > 0 && button("Send…", () => sendToRun(app, run)),
      button(`${STEERING[verb][0]}…`, () => steerRun(app, run, verb)),
      button("Cancel…", () => steerRun(app, run, "cancel")),
    ],
  ];
}
