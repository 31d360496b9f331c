// The page's one audio element, if it has any.

import { failureOf } from "./failure.js";
import { onKey } from "./keys.js";

export const audio = document.querySelector("audio");
const notice = document.querySelector("#no-audio");

export function play() {
  // It is refused before the first key or click, and a failure to load has its own notice.
  audio.play().catch(() => {});
}

// An audio element does not tell why it failed, so ask again.
async function explain() {
  const source = audio.src;
  const cause = await failureOf(fetch(source, { headers: { Range: "bytes=0-1" } }));
  if (source !== audio.src) return;
  notice.textContent = cause ?? "The audio broke off. Reload the page to try again.";
  notice.hidden = false;
  document.querySelectorAll(".player audio, #speed").forEach((control) => (control.hidden = true));
}

if (audio) {
  audio.addEventListener("error", explain);
  if (audio.error) explain();
  audio.addEventListener("loadedmetadata", () => (notice.hidden = true));
  onKey(" ", () => (audio.paused ? play() : audio.pause()));
}
