// What every page does.

import { onKey } from "./keys.js";

// The cookie has the token now, so a bookmark or a copied address need not.
const address = new URL(location);
if (address.searchParams.has("token")) {
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

const filters = document.querySelector("#filters");
if (filters) {
  filters.querySelector("details").open = matchMedia("(min-width: 701px)").matches;
  filters.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (!value) formData.delete(name);
  });
}

const calls = [...document.querySelectorAll(".calls a")];
if (calls.length) {
  const move = (step) => calls[Math.max(0, calls.indexOf(document.activeElement) + step)]?.focus();
  onKey("j", () => move(1));
  onKey("k", () => move(-1));
}
