// Searches, filters and pages a publication's answers, as search.py and answers.py do on the server.
"use strict";

const asked = new URLSearchParams(location.search);
const list = document.querySelector(".rows");
const HIDDEN = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202d\u202e]/g;

const straightened = (text) => text.replace(/’/g, "'").replace(/[“”]/g, '"');
const fold = (text) => straightened(text).toLowerCase().replace(/ς/g, "σ");
const thousands = (number) => number.toLocaleString("en-US");

function visible(text) {
  return text.replace(HIDDEN, (mark) => {
    const code = mark.charCodeAt(0).toString(16).padStart(2, "0");
    return (code.length > 2 ? "\\u" : "\\x") + code;
  });
}

function highlight(element, text, phrase) {
  const pattern = new RegExp(straightened(phrase).replace(/[.*+?^${}()|[\]\\]/g, "\\$&"), "iu");
  const found = pattern.exec(straightened(text));
  if (!found) return;
  const start = found.index;
  const end = start + found[0].length;
  const mark = document.createElement("mark");
  mark.textContent = visible(text.slice(start, end));
  element.replaceChildren(
    (start > ANSWERS.lead ? "…" : "") + visible(text.slice(Math.max(0, start - ANSWERS.lead), start)),
    mark,
    visible(text.slice(end, end + ANSWERS.snippet)) + (text.length > end + ANSWERS.snippet ? "…" : ""),
  );
}

function showChoice(name) {
  const select = document.querySelector(`select[name=${name}]`);
  const value = asked.get(name);
  if (!select) return;
  if (![...select.options].some((option) => option.value === value)) select.add(new Option(visible(value), value));
  select.value = value;
}

function showPager(page, last) {
  const pager = document.querySelector(".pager");
  pager.hidden = last === 1;
  pager.querySelector("span").textContent = `Page ${thousands(page)} of ${thousands(last)}`;
  for (const [rel, number] of [["prev", page - 1], ["next", page + 1]]) {
    const link = pager.querySelector(`[rel=${rel}]`);
    const address = new URLSearchParams(asked);
    address.set("page", number);
    link.href = `?${address}`;
    link.hidden = number < 1 || number > last;
  }
}

function show() {
  const phrase = (asked.get("q") ?? "").trim();
  const needle = fold(phrase);
  const filters = ANSWERS.filters.filter((name) => asked.get(name));
  const rows = ANSWERS.rows.filter(
    (row) =>
      filters.every((name) => row.facets.includes(`${name}=${asked.get(name)}`)) &&
      (!needle || [row.prompt, row.answer, ...row.other_texts].some((text) => fold(text).includes(needle))),
  );
  const last = Math.max(1, Math.ceil(rows.length / ANSWERS.pageSize));
  const page = Math.min(last, Math.max(1, Math.trunc(Number(asked.get("page"))) || 1));
  const shown = rows.slice((page - 1) * ANSWERS.pageSize, page * ANSWERS.pageSize);

  // Each row's markup comes from the same escaping template as the rows that this page was written with.
  list.innerHTML = shown.map((row) => row.markup).join("");
  if (phrase) {
    shown.forEach((row, place) => {
      highlight(list.children[place].querySelector(".asked"), row.prompt, phrase);
      highlight(list.children[place].querySelector(".said"), row.answer, phrase);
    });
  }
  document.querySelector("[name=q]").value = phrase;
  filters.forEach(showChoice);
  document.querySelector("#found").textContent = thousands(rows.length);
  showPager(page, last);
  list.hidden = false;
}

// The page holds the first rows already, so all of them are loaded only for a query.
if (location.search) {
  list.hidden = true;
  document.querySelector("#found").textContent = "…";
  const script = document.createElement("script");
  script.src = document.currentScript.dataset.rows;
  script.onload = show;
  script.onerror = () => {
    document.querySelector("[role=status]").textContent = "The file answers.js beside this page could not be loaded.";
  };
  document.body.append(script);
}
