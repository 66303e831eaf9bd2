// Reloads the page when the leaderboard's files have changed. Filters and open rows survive, since they are in the address.
"use strict";

(() => {
  const shown = document.currentScript.dataset.version;
  const EVERY = 2000;

  async function look() {
    let wait = EVERY;
    try {
      const reply = document.hidden ? null : await fetch("version", { cache: "no-store" });
      if (reply?.ok && (await reply.text()) !== shown) return location.reload();
    } catch {
      wait = 10 * EVERY; // The server is away, perhaps for a restart.
    }
    setTimeout(look, wait);
  }
  setTimeout(look, EVERY);
})();
