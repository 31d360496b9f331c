// A call's page: the transcript and the timeline follow the sound, and either leads it.

import { onKey } from "./keys.js";
import { startLabelling } from "./labelling.js";
import { audio, play } from "./player.js";

const LEAD_IN_S = 0.15;
const STEP_S = 5;
const HANDS_OFF_MS = 5000;

const player = document.querySelector(".player");
const duration = Number(player.dataset.duration);
const turns = [...document.querySelectorAll(".turn")];
const starts = turns.map((turn) => Number(turn.dataset.start));
let chosen = null;
let playing = null;
let scrolledAt = -Infinity;

function choose(turn) {
  if (turn === chosen) return;
  const last = chosen ?? turns[0];
  last.classList.remove("chosen");
  last.tabIndex = -1;
  chosen = turn;
  turn.classList.add("chosen");
  turn.tabIndex = 0;
}

function go(turn, andPlay) {
  if (!turn) return;
  choose(turn);
  turn.focus();
  scrolledAt = -Infinity;
  playing = mark(turn);
  if (!audio.error) audio.currentTime = Math.max(0, Number(turn.dataset.start) - LEAD_IN_S);
  if (andPlay) play();
  history.replaceState(null, "", `#${turn.id}`);
}

function mark(turn) {
  playing?.classList.remove("playing");
  turn?.classList.add("playing");
  return turn;
}

function follow() {
  player.style.setProperty("--played", `${(100 * audio.currentTime) / duration}%`);
  // A little more than the lead-in, since a seek lands on a whole sample.
  const turn = turns[starts.findLastIndex((start) => start <= audio.currentTime + LEAD_IN_S + 0.01)];
  if (turn === playing) return;
  playing = mark(turn);
  // While the agent answers, a key still labels what the customer has just said.
  if (turn?.dataset.path) choose(turn);
  if (performance.now() - scrolledAt > HANDS_OFF_MS) turn?.scrollIntoView({ block: "nearest", behavior: "smooth" });
}

function step(by) {
  go(turns[Math.max(0, turns.indexOf(playing ?? chosen) + by)], false);
}

audio.addEventListener("timeupdate", follow);
for (const name of ["wheel", "touchmove"]) {
  addEventListener(name, () => (scrolledAt = performance.now()), { passive: true });
}
for (const turn of turns) {
  turn.addEventListener("click", () => getSelection().isCollapsed && go(turn, true));
}
for (const button of document.querySelectorAll("[data-go]")) {
  button.addEventListener("click", () => go(document.getElementById(button.dataset.go), true));
}
for (const lane of player.querySelectorAll(".lane")) {
  lane.addEventListener("click", (event) => {
    const box = lane.getBoundingClientRect();
    scrolledAt = -Infinity;
    audio.currentTime = (duration * (event.clientX - box.left)) / box.width;
    play();
  });
}
document.querySelector("#speed").addEventListener("change", (event) => (audio.playbackRate = event.target.value));

onKey("j", () => step(1));
onKey("k", () => step(-1));
onKey("Enter", () => go(chosen ?? turns[0], true));
onKey("ArrowLeft", () => (audio.currentTime -= STEP_S));
onKey("ArrowRight", () => (audio.currentTime += STEP_S));
startLabelling({ chosen: () => chosen, onBack: (turn) => turn !== chosen && go(turn, false) });
go(turns.find((turn) => `#${turn.id}` === location.hash), false);
