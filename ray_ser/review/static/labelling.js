// The bar of labels. A turn is an element whose data-path is its address on the server.

import { failureOf } from "./failure.js";

const status = document.querySelector("#status");
const undoable = JSON.parse(sessionStorage.getItem("undo") ?? "[]");
// One at a time, so that quick keys are saved in their order.
let saving = Promise.resolve();
let unsaved = 0;

function say(text, failed = false) {
  status.textContent = text;
  status.classList.toggle("failed", failed);
}

function inTurn(task) {
  unsaved += 1;
  saving = saving.then(task).finally(() => {
    unsaved -= 1;
    sessionStorage.setItem("undo", JSON.stringify(undoable.slice(-200)));
  });
}

function turnAt(path) {
  return document.querySelector(`[data-path="${CSS.escape(path)}"]`);
}

async function save(path, change) {
  const headers = { "Content-Type": "application/json" };
  const request = fetch(`${path}/label`, { method: "PUT", headers, body: JSON.stringify(change) });
  const failure = await failureOf(request);
  if (failure) return say(`Not saved. ${failure}`, true);
  const saved = await (await request).json();
  const chip = turnAt(path)?.querySelector(".given");
  if (chip) chip.textContent = change.label ?? "";
  // The server made this, from a template that escapes every value.
  const panel = document.querySelector("#agreement");
  if (panel) panel.innerHTML = saved.panel;
  return saved;
}

// `chosen` gives the turn that a key should label. `onBack` gets one whose label failed or was undone.
export function startLabelling({ chosen, onLabel = () => {}, onBack }) {
  for (const button of document.querySelectorAll("[data-label]")) {
    button.addEventListener("click", () => {
      const turn = chosen();
      const label = button.dataset.label || null;
      if (!turn) return say("Choose a turn first.", true);
      if (!turn.dataset.path) return say("This turn was not scored, so it takes no label.", true);
      inTurn(async () => {
        const saved = await save(turn.dataset.path, { label });
        if (!saved) return onBack(turn);
        if (saved.previous !== label) undoable.push({ path: turn.dataset.path, label, previous: saved.previous });
        const outcome = label ? `Saved: ${label}. The model said ${saved.guess}.` : "The label is removed.";
        say(`${outcome} Agreed so far: ${saved.agreed} of ${saved.labels}.`);
      });
      if (label) onLabel();
    });
  }
  document.querySelector("#undo")?.addEventListener("click", () =>
    inTurn(async () => {
      const last = undoable.pop();
      if (!last) return say("There is nothing to undo.");
      if (!(await save(last.path, { label: last.previous, undoing: last.label ?? "" }))) return;
      onBack(turnAt(last.path));
      say(`Undone: that turn ${last.previous ? `is ${last.previous}` : "has no label"} again.`);
    }),
  );
}

export const whenSaved = (action) => saving.then(action);

addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
