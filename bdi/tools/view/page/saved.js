// The saved page: one recording, which is in the page itself.

async function embeddedRecording() {
  const element = byId("recording");
  element.remove();
  if (element.dataset.encoding === "json") return JSON.parse(element.textContent);
  const binary = atob(element.textContent);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function savedChat({ trace, frames, ending, status }) {
  const conversation = new Conversation(h("ol.messages"));
  trace.parts.forEach((parts, line) => {
    if (parts) conversation.add({ ...parts, kind: trace.kind[line], agent: trace.agent[line], text: trace.text[line], at: frames.at[trace.frame[line]] });
  });
  if (status === "ended") conversation.add({ kind: "end", because: ending[0], fault: ending[1] });
  return conversation.list.hasChildNodes() ? conversation.list : nothing("Nothing was said.");
}

async function showSaved() {
  const run = new Run(await embeddedRecording());
  let view;
  const page = new RunScreen(byId("screen"), { address: (place) => formatPlace({ ...place, view }) }, new AbortController().signal);
  const setView = (wanted) => {
    view = wanted === "chat" && !byId("views").hidden ? "chat" : undefined;
    if (view && !byId("chat").hasChildNodes()) fill(byId("chat"), savedChat(run));
    [byId("chat").hidden, byId("panels").hidden, byId("transport").hidden] = [!view, !!view, !!view];
    byId("view-run").setAttribute("aria-pressed", !view);
    byId("view-chat").setAttribute("aria-pressed", !!view);
    page.noteAddress();
  };
  const follow = () => {
    const place = parsePlace(location.hash.slice(1));
    setView(place.view);
    return page.restore(place);
  };
  byId("views").hidden = !run.agents.some((agent) => agent.converses);
  byId("view-run").addEventListener("click", () => setView("run"));
  byId("view-chat").addEventListener("click", () => setView("chat"));
  page.load(run);
  await follow();
  addEventListener("hashchange", follow);
}

try {
  await showSaved();
  document.body.removeAttribute("aria-busy");
} catch (error) {
  fill(byId("screen"), nothing(`This browser cannot show the run: ${error}`));
  throw error;
}
