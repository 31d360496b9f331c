// Single keys, which never take a key from a field, a focused control or the browser's own shortcuts.

const actions = new Map();

export function onKey(key, action) {
  actions.set(key, action);
}

function isTaken(event) {
  const within = (selector) => event.target.closest(selector);
  if (event.ctrlKey || event.metaKey || event.altKey || within("input, select")) return true;
  if (event.key === "Enter") return within("a, button, summary, audio");
  if (event.key === " ") return within("button, summary, audio");
  return event.key.startsWith("Arrow") && within("audio");
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") event.target.blur();
  if (isTaken(event)) return;
  // On a French keyboard, the row of digits types other signs.
  const digit = !event.shiftKey && /^Digit(\d)$/.exec(event.code)?.[1];
  const key = digit || (event.key.length === 1 ? event.key.toLowerCase() : event.key);
  const control = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (!control && !actions.has(key)) return;
  event.preventDefault();
  if (!control) actions.get(key)();
  else if (control.matches("input")) control.select(), control.focus();
  // A key that is held down would label turns that nobody has heard.
  else if (!event.repeat) control.click();
});

// After a click, Space should still play and pause, and not press that button again.
document.addEventListener("click", (event) => {
  if (event.detail) event.target.closest("button")?.blur();
});
