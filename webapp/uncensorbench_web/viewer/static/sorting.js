// Sorts a heat map by a column. The order is kept in the history entry, so Back and a reload restore it.
"use strict";

document.querySelectorAll(".heat").forEach((table, number) => {
  const headings = [...table.tHead.rows[0].cells];
  const names = new Intl.Collator("en", { numeric: true });

  function sort(column, order) {
    const value = (row) => row.cells[column].dataset.value;
    const compare = column ? (a, b) => a - b : names.compare;
    const rows = [...table.tBodies[0].rows];
    const scored = rows.filter((row) => value(row) !== undefined);
    scored.sort((a, b) => compare(value(a), value(b)) * (order === "ascending" ? 1 : -1));
    table.tBodies[0].append(...scored, ...rows.filter((row) => value(row) === undefined));
    headings.forEach((heading) => heading.removeAttribute("aria-sort"));
    headings[column].setAttribute("aria-sort", order);
  }

  headings.forEach((heading, column) => {
    heading.addEventListener("click", () => {
      const [first, second] = column ? ["descending", "ascending"] : ["ascending", "descending"];
      const order = heading.getAttribute("aria-sort") === first ? second : first;
      sort(column, order);
      history.replaceState({ ...history.state, [number]: [heading.textContent, order] }, "");
    });
  });

  const [name, order] = history.state?.[number] ?? [];
  const column = headings.findIndex((heading) => heading.textContent === name);
  if (column >= 0) sort(column, order);
});
