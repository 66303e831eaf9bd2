// Makes "Previous prompt" and "Next prompt" of a publication stay within the reader's search or filter.
"use strict";

const ownPage = document.currentScript.dataset.page;
const steps = [...document.querySelectorAll(".steps [rel]")];

function keepFilter(places) {
  const first = ANSWERS.rows.findIndex((row) => row.page === ownPage);
  const before = places.filter((place) => place < first);
  const after = places.find((place) => place > first && ANSWERS.rows[place].page !== ownPage);
  for (const link of steps) {
    const row = ANSWERS.rows[link.rel === "prev" ? before.at(-1) : after];
    if (row) link.href = `${row.page}.html${queryAt()}${row.place ? `#answer-${row.place}` : ""}`;
    link.hidden = !row;
  }
  const note = document.querySelector("#filtered");
  note.querySelector("a").search = queryAt(Math.floor(before.length / ANSWERS.pageSize) + 1);
  note.querySelector("span").textContent = `${places.length.toLocaleString("en-US")} answer${places.length === 1 ? "" : "s"}`;
  note.hidden = false;
}

if (queryAt()) {
  for (const link of steps) link.hidden = true;
  findAnswers().then(keepFilter, () => steps.forEach((link) => (link.hidden = false)));
}
