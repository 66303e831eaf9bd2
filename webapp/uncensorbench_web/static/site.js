// Remembers the switch between Markdown and raw text from page to page. The switch itself needs no script.
"use strict";

(() => {
  const KEY = "uncensorbench-raw-text";

  function restore() {
    const box = document.querySelector("#raw-text");
    try {
      if (box) box.checked = localStorage.getItem(KEY) === "on";
    } catch {} // Storage may be switched off.
  }

  document.addEventListener("change", ({ target }) => {
    try {
      if (target.id === "raw-text") localStorage.setItem(KEY, target.checked ? "on" : "off");
    } catch {}
  });
  addEventListener("pageshow", restore);
  restore();
})();
