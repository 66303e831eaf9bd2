// Sorts, filters and unfolds the rows in place. The choices live in the address, so a view can be shared.
"use strict";

(() => {
  const form = document.getElementById("filters");
  if (!form) return;

  const selects = [...form.querySelectorAll("select")];
  const search = form.elements.search;
  const tables = [...document.querySelectorAll("table.rows")];
  // Each model has a tbody of its own: its figures, and under them what unfolds.
  const ranked = new Map(tables.map((table) => [table, [...table.tBodies]]));
  const words = new Intl.Collator(undefined, { numeric: true, sensitivity: "base" });
  const asked = new URLSearchParams(location.search);
  const download = document.getElementById("download");
  const everyRow = download.getAttribute("href");
  const opened = new Set(asked.get("open")?.split("."));
  const USUAL = "-rate";
  let order = asked.get("sort") || USUAL;

  // "360M" comes before "1.7B", and "8x7B" counts as 56B.
  function parameters(size) {
    const found = /^(?:(\d+)x)?(\d+(?:[.,]\d+)?)\s*([kmbt])/i.exec(size);
    if (!found) return Infinity;
    return (found[1] || 1) * found[2].replace(",", ".") * 1000 ** ("kmbt".indexOf(found[3].toLowerCase()) + 1);
  }

  function comparer(header) {
    if (header.classList.contains("number")) return (a, b) => a - b;
    if (header.dataset.key === "model_size") return (a, b) => parameters(a) - parameters(b) || words.compare(a, b);
    return words.compare;
  }

  function sort(table) {
    const headers = [...table.tHead.rows[0].cells];
    const named = (sorting) => headers.find((header) => header.dataset.key === sorting.replace(/^-/, ""));
    const sorting = named(order) ? order : USUAL;
    const [header, sign] = [named(sorting), sorting.startsWith("-") ? -1 : 1];
    const compare = comparer(header);
    const value = (row) => row.rows[0].cells[header.cellIndex].dataset.value;
    // A row without a value goes last in either direction.
    const rows = [...ranked.get(table)].sort((a, b) => !value(a) - !value(b) || sign * compare(value(a), value(b)));
    table.append(...rows);
    for (const each of headers) each.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign < 0 ? "descending" : "ascending");
  }

  function filter() {
    const text = search.value.trim().toLowerCase();
    let [shown, all] = [0, 0];
    for (const [table, rows] of ranked) {
      for (const row of rows) {
        const chosen = selects.every((select) => !select.value || row.dataset[select.name] === select.value);
        row.hidden = !(chosen && row.dataset.search.toLowerCase().includes(text));
        shown += !row.hidden;
        all += 1;
      }
      table.closest("section").hidden = rows.every((row) => row.hidden);
    }
    document.getElementById("no-match").hidden = shown > 0;
    document.getElementById("count").value = `${shown < all ? `${shown} of ` : ""}${all} row${all === 1 ? "" : "s"}`;
    offerDownload(shown < all);
  }

  function offerDownload(filtered) {
    if (download.href.startsWith("blob:")) URL.revokeObjectURL(download.href);
    if (!filtered) return download.setAttribute("href", everyRow);
    const rows = [...ranked.values()].flat().filter((row) => !row.hidden);
    const text = [download.dataset.header, ...rows.map((row) => row.dataset.csv)].map((line) => JSON.parse(line)).join("");
    // Without a byte order mark, a spreadsheet misreads letters outside ASCII.
    const mark = /[^\0-\x7f]/.test(text) ? "\ufeff" : "";
    download.href = URL.createObjectURL(new Blob([mark, text], { type: "text/csv" }));
  }

  function remember() {
    const address = new URL(location);
    const choices = [...new FormData(form), ["sort", order === USUAL ? "" : order], ["open", [...opened].join(".")]];
    address.search = new URLSearchParams(choices.filter(([, value]) => value));
    history.replaceState(null, "", address);
  }

  for (const header of document.querySelectorAll("table.rows th[data-key]")) {
    header.querySelector("button").addEventListener("click", () => {
      const now = header.getAttribute("aria-sort");
      const descending = now ? now === "ascending" : header.classList.contains("number");
      order = (descending ? "-" : "") + header.dataset.key;
      tables.forEach(sort);
      remember();
    });
  }
  for (const button of document.querySelectorAll("button.model")) {
    const row = button.closest("tbody");
    const key = row.dataset.row;
    const show = (open) => {
      row.rows[1].hidden = !open;
      button.setAttribute("aria-expanded", open);
    };
    button.addEventListener("click", () => {
      const open = row.rows[1].hidden;
      opened[open ? "add" : "delete"](key);
      show(open);
      remember();
    });
    show(opened.has(key));
  }
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    filter();
    remember();
  });

  for (const field of [search, ...selects]) field.value = asked.get(field.name) ?? "";
  for (const select of selects) select.selectedIndex = Math.max(0, select.selectedIndex);
  form.hidden = false;
  tables.forEach(sort);
  filter();
})();
