// Keeps the run cards up to date, and loads the page again when a report appears or changes.
"use strict";

(() => {
  const EVERY = 2000;
  const address = document.currentScript.dataset.cards;
  const cards = document.querySelector("#runs");
  const away = Object.assign(document.createElement("p"), {
    className: "notice warn",
    textContent: "The viewer does not answer, so this page may be out of date.",
  });
  let shown = cards.innerHTML;

  function show(fresh) {
    if (fresh.dataset.version !== cards.dataset.version) return location.reload();
    if (fresh.innerHTML === shown) return;
    shown = fresh.innerHTML;
    const open = [...cards.querySelectorAll("details[open]")].map((details) => details.id);
    const focused = cards.contains(document.activeElement) && document.activeElement.outerHTML;
    const twins = (root) => [...root.querySelectorAll("a, summary")].filter((each) => each.outerHTML === focused);
    const place = twins(cards).indexOf(document.activeElement);
    cards.replaceChildren(...fresh.childNodes);
    for (const details of cards.querySelectorAll("details")) details.open = open.includes(details.id);
    twins(cards)[place]?.focus({ preventScroll: true });
  }

  async function look() {
    const start = performance.now();
    // Replacing the cards would drop a selection, such as a command that is being copied.
    const selecting = !getSelection().isCollapsed && cards.contains(getSelection().anchorNode);
    try {
      if (!document.hidden && !selecting) {
        const reply = await fetch(address, { cache: "no-store" });
        show(new DOMParser().parseFromString(await reply.text(), "text/html").querySelector("#runs"));
        away.remove();
      }
    } catch {
      cards.before(away);
    }
    // Counting a large run takes a while, and should not take the machine from the run itself.
    setTimeout(look, Math.max(EVERY, 4 * (performance.now() - start)));
  }
  look();
})();
