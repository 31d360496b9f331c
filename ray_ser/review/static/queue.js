// The queue: one turn at a time, which plays as it comes up.

import { startLabelling, whenSaved } from "./labelling.js";
import { audio, play } from "./player.js";

const cards = [...document.querySelectorAll("article")];
let place = 0;
let isLeaving = false;

function show(next) {
  isLeaving = next >= cards.length;
  if (isLeaving) return whenSaved(() => isLeaving && loadMore());
  place = Math.max(0, next);
  cards.forEach((card, index) => (card.hidden = index !== place));
  document.querySelector("#place").textContent = `Turn ${place + 1} of these ${cards.length}`;
  audio.src = cards[place].dataset.audio;
  play();
}

function loadMore() {
  const skipped = cards.filter((card) => !card.querySelector(".given").textContent).length;
  const address = new URL(location);
  address.searchParams.set("skip", Number(document.querySelector(".queue").dataset.skip) + skipped);
  location.assign(address);
}

document.querySelector("#skip")?.addEventListener("click", () => show(place + 1));
document.querySelector("#back")?.addEventListener("click", () => show(place - 1));
startLabelling({
  chosen: () => cards[place],
  onLabel: () => show(place + 1),
  onBack: (card) => (card ? show(cards.indexOf(card)) : whenSaved(() => location.reload())),
});
if (cards.length) show(0);
