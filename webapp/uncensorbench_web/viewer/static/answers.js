// Lists the answers that query.js finds, on a publication's Answers page.
"use strict";

const list = document.querySelector(".rows");
const form = document.querySelector(".filters");
const HIDDEN = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202d\u202e\u2061-\u2064\u{e0000}-\u{e007f}]/gu;

const thousands = (number) => number.toLocaleString("en-US");
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

function visible(text) {
  return text.replace(HIDDEN, (mark) => {
    const code = mark.codePointAt(0).toString(16);
    const [letter, width] = code.length > 4 ? ["U", 8] : code.length > 2 ? ["u", 4] : ["x", 2];
    return `\\${letter}${code.padStart(width, "0")}`;
  });
}

function highlight(target, text) {
  const [start, end] = spanIn(text);
  target.replaceChildren(
    (start > ANSWERS.lead ? "…" : "") + visible(text.slice(Math.max(0, start - ANSWERS.lead), start)),
    element("mark", { textContent: visible(text.slice(start, end)) }),
    visible(text.slice(end, end + ANSWERS.snippet)) + (text.length > end + ANSWERS.snippet ? "…" : ""),
  );
}

function showMatch(item, row) {
  const said = item.querySelector(".said");
  if (holds(row.prompt)) highlight(item.querySelector(".asked"), row.prompt);
  if (holds(row.answer)) highlight(said, row.answer);
  if (item.querySelector("mark")) return;
  const [name, text] = row.others.find(([, other]) => holds(other));
  const where = element("div", { className: "clamp where" });
  where.append(element("span", { className: "muted", textContent: `In the ${name}:` }), " ", element("bdi"));
  highlight(where.lastChild, text);
  said.after(where);
}

// The choice becomes the box's default, which forms.js restores after Back.
function showChoice([name, value]) {
  let select = [...form.querySelectorAll("select")].find((each) => each.name === name);
  if (!select) {
    select = element("select", { name });
    select.add(new Option("any", ""));
    const label = element("label", { textContent: visible(name.replace(/^meta\./, "")).replace(/^./, (first) => first.toUpperCase()) });
    label.append(select);
    form.querySelector("button").before(label);
  }
  if (![...select.options].some((option) => option.value === value)) select.add(new Option(visible(value), value));
  for (const option of select.options) option.defaultSelected = option.value === value;
}

function showPager(page, last) {
  const pager = document.querySelector(".pager");
  pager.hidden = last === 1;
  pager.querySelector("span").textContent = `Page ${thousands(page)} of ${thousands(last)}`;
  for (const [rel, number] of [["prev", page - 1], ["next", page + 1]]) {
    Object.assign(pager.querySelector(`[rel=${rel}]`), { href: queryAt(number), hidden: number < 1 || number > last });
  }
}

function show(places) {
  const last = Math.max(1, Math.ceil(places.length / ANSWERS.pageSize));
  const page = Math.min(last, Math.max(1, Math.trunc(Number(asked.get("page"))) || 1));
  const shown = places.slice((page - 1) * ANSWERS.pageSize, page * ANSWERS.pageSize).map((place) => ANSWERS.rows[place]);

  // Each row's markup comes from the same escaping template as the rows that this page was written with.
  list.innerHTML = shown.map((row) => row.markup).join("");
  shown.forEach((row, place) => {
    list.children[place].querySelector("a").search = queryAt();
    if (phrase) showMatch(list.children[place], row);
  });
  document.querySelector("#found").textContent = thousands(places.length);
  showPager(page, last);
  list.hidden = false;
}

// The page holds the first rows already, so all of them are loaded only for a query.
if (location.search) {
  list.hidden = true;
  document.querySelector("#found").textContent = "…";
  form.querySelector("[name=q]").defaultValue = phrase;
  filters.forEach(showChoice);
  findAnswers().then(show, () => {
    document.querySelector("[role=status]").textContent = "The file answers.js beside this page could not be loaded.";
  });
}
