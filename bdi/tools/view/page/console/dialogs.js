// The second look before anything that changes a run.

const NOTICE_FOR = 8000; // ms
const NO_ANSWER = "The server did not answer, so this may or may not have been done. Trying again does it only once.";

let noticeTimer;

function notice(text, colour = "quiet") {
  clearTimeout(noticeTimer);
  fill(byId("notice"), h(`p.${colour}`, clipped(text, 2000)));
  noticeTimer = setTimeout(() => fill(byId("notice")), NOTICE_FOR);
}

const field = (label, input, hint) => h("label.field", h("span", label, " ", hint && h("span.dim", hint)), input);

/**
 * Opens a dialog that ends in `act(key)`. With `review`, the `fields` are filled in first, and what that function
 * gives is then shown in their place; it throws to say what is wrong. The focus begins where Enter does no harm.
 */
function secondLook({ title, about, fields, review, label, isGrave = false, act }) {
  const [inputs, reviewed, problem] = [h("div", fields), h("div"), h("p.problem.text", { role: "alert" })];
  const go = h("button", { type: "submit" });
  const back = h("button", { type: "button", click: () => (isFinal && review ? stage(false) : dialog.close()) });
  let [isFinal, key] = [];
  const stage = (final) => {
    [isFinal, key, inputs.hidden, reviewed.hidden] = [final, newKey(), final && !!review, !final];
    fill(go, final ? label : "Review").className = final && isGrave ? "danger" : "primary";
    fill(back, final && review ? "Back" : "Close");
    fill(problem);
    ((!final && inputs.querySelector("input, select")) || back).focus();
  };
  const submit = async (event) => {
    event.preventDefault();
    try {
      if (!isFinal) return fill(reviewed, review()), stage(true);
      go.disabled = true;
      await act(key);
      dialog.close();
    } catch (error) {
      if (error instanceof Refusal && !isPassing(error)) key = newKey();
      fill(problem, isFinal && !(error instanceof Refusal) ? NO_ANSWER : error.message);
    } finally {
      go.disabled = false;
    }
  };
  const dialog = h("dialog.second-look", { "aria-label": title, close: () => dialog.remove() },
    h("form", { submit }, h("h2", title), about, inputs, reviewed, problem, h("div.actions", back, go)));
  document.body.append(dialog);
  dialog.showModal();
  stage(!review);
}
