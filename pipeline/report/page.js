const PAGE = 50;
const [SOURCE, MASKED, REFERENCE, RUNS] = [0, 1, 2, 3];  // the columns of a row
// A word, or one character of a script without spaces.
const UNSPACED = "[\\p{sc=Han}\\p{sc=Hira}\\p{sc=Kana}\\p{sc=Thai}\\p{sc=Laoo}\\p{sc=Khmr}\\p{sc=Mymr}\\p{sc=Tibt}]";
const WORD = new RegExp(`(${UNSPACED}|(?:(?!${UNSPACED})[\\p{L}\\p{M}\\p{N}])+|\\p{Extended_Pictographic})`, "gu");
const [controls, browser, count, more] = ["controls", "browser", "count", "more"].map((id) => document.getElementById(id));
const fields = controls.elements;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

for (const button of document.querySelectorAll("[data-copy]")) {
  button.addEventListener("click", async () => {
    const exports = button.parentElement, source = exports.querySelectorAll("pre")[button.dataset.copy];
    const status = exports.querySelector("[role=status]");
    try {
      await navigator.clipboard.writeText(source.textContent);
      status.textContent = button.textContent.replace("Copy", "Copied");
    } catch {  // a page that is served without HTTPS has no clipboard
      source.parentElement.open = true;
      getSelection().selectAllChildren(source);
      status.textContent = document.execCommand("copy") ? "Copied" : "Selected: press Ctrl+C";
    }
  });
}

for (const pairs of document.querySelectorAll(".pairs")) {
  const form = pairs.querySelector("form"), all = [...pairs.querySelectorAll("section")];
  const filter = () => {
    const { system, verdict, text } = Object.fromEntries(new FormData(form));
    for (const pair of all) {
      const right = !pair.querySelector(`[data-system="${system}"]:not(.right)`);
      const holds = (part) => part.textContent.toLowerCase().includes(text.trim().toLowerCase());
      pair.hidden = verdict === (right ? "wrong" : "right") || ![...pair.querySelectorAll("h4, q")].some(holds);
    }
    form.querySelector("[role=status]").textContent = `${all.filter((pair) => !pair.hidden).length} of ${all.length}`;
  };
  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  filter();
}

const packed = Uint8Array.from(atob(document.getElementById("data").textContent), (c) => c.charCodeAt(0));
const data = await new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).json();

const wordsOf = (text) => text.normalize().toLowerCase().replaceAll("\u0307", "").match(WORD) ?? [];

// Which of our words are in the longest sequence that the reference shares.
function agreement(text, reference) {
  const ours = wordsOf(text), theirs = wordsOf(reference), width = theirs.length + 1;
  const longest = new Uint16Array((ours.length + 1) * width), places = new Set();
  for (let i = ours.length - 1; i >= 0; i--) {
    for (let j = theirs.length - 1; j >= 0; j--) {
      const at = i * width + j;
      longest[at] = ours[i] === theirs[j] ? longest[at + width + 1] + 1 : Math.max(longest[at + width], longest[at + 1]);
    }
  }
  for (let i = 0, j = 0; i < ours.length && j < theirs.length;) {
    if (ours[i] === theirs[j]) { places.add(i++); j++; }
    else if (longest[(i + 1) * width + j] >= longest[i * width + j + 1]) i++;
    else j++;
  }
  return { places, share: (200 * places.size) / (ours.length + theirs.length || 1) };
}

// The places of the words that spell the phrase.
function occurrences(text, phrase) {
  const words = wordsOf(text);
  return words.flatMap((_, i) => (phrase.every((word, k) => words[i + k] === word) ? phrase.map((_, k) => i + k) : []));
}

function sentence(text, phrase, agreeing = new Set()) {
  const found = new Set(occurrences(text, phrase));
  const parts = text.split(WORD).map((part, i) => {
    const place = (i - 1) / 2;  // words are the odd parts
    const word = found.has(place) ? element("mark", {}, part) : part;
    return agreeing.has(place) ? element("span", { className: "agrees" }, word) : word;
  });
  return element("dd", { dir: "auto" }, ...parts);
}

function photo(split, line) {
  const instead = (text) => element("span", { className: "no-photo" }, text);
  if (split.photos[line] === null) return instead(split.hasImage[line] ? "features only" : "no photo");
  const image = element("img", { alt: `the photo of line ${line + 1}`, src: data.photos[split.photos[line]] });
  image.addEventListener("error", () => image.replaceWith(instead("photo not in this file")));
  return image;
}

// The line's own photo, and the one that a run with wrong images was given in its place.
function photos(split, line, columns) {
  const wrong = [...new Set(columns)].map((column) => split.runs[column - RUNS]).filter((run) => run in split.wrongImages);
  if (!wrong.length || !split.hasImage[line]) return [photo(split, line)];
  const captioned = (text, image) => element("figure", {}, image, element("figcaption", {}, text));
  return [captioned("its own photo", photo(split, line)), ...wrong.map((run) => {
    const other = split.wrongImages[run][line] ?? null;
    return captioned(`given to ${run}`, other === null ? element("span", { className: "no-photo" }, "another photo") : photo(split, other));
  })];
}

function article(split, line, columns, phrase) {
  const row = split.rows[line], list = element("dl", {});
  const add = (name, text) => list.append(element("dt", {}, name), text);
  add(`line ${line + 1}`, sentence(row[SOURCE], phrase));
  if (row[MASKED]) add("masked", sentence(row[MASKED], phrase));
  add("reference", sentence(row[REFERENCE], phrase));
  for (const column of new Set(columns)) {
    const { places, share } = agreement(row[column], row[REFERENCE]);
    add(`${split.runs[column - RUNS]} · ${share.toFixed(0)}`, sentence(row[column], phrase, places));
  }
  const node = element("article", {}, element("div", {}, ...photos(split, line, columns)), list);
  node.dataset.line = line + 1;
  return node;
}

function choose(select, names, wanted, otherwise) {
  if (`${[...select.options].map((option) => option.value)}` !== `${names}`) {
    select.replaceChildren(...names.map((name) => new Option(name, name)));
  }
  select.value = names.includes(wanted) ? wanted : otherwise;
}

// The controls and the list both follow from `state`, which is what the address holds.
function show(state) {
  const split = data.splits.find(({ name }) => name === state.get("split")) ?? data.splits[0];
  choose(fields.split, data.splits.map(({ name }) => name), split.name);
  choose(fields.a, split.runs, state.get("a"), split.firsts[0]);
  choose(fields.b, split.runs, state.get("b"), split.firsts[1] ?? split.runs.at(-1));
  choose(fields.order, [...fields.order.options].map((option) => option.value), state.get("order"), "line");
  if (fields.query.value !== (state.get("query") ?? "")) fields.query.value = state.get("query") ?? "";
  for (const box of ["differ", "photo"]) fields[box].checked = state.has(box);

  const [a, b] = ["a", "b"].map((side) => RUNS + fields[side].selectedIndex);
  const typed = fields.query.value.trim(), phrase = wordsOf(typed), searched = [SOURCE, MASKED, REFERENCE, a, b];
  const holds = (text) => (phrase.length ? occurrences(text, phrase).length : text.includes(typed));
  const lines = [...split.rows.keys()].filter((line) => {
    const row = split.rows[line];
    if (fields.differ.checked && row[a] === row[b]) return false;
    if (fields.photo.checked && !split.hasImage[line]) return false;
    return !typed || searched.some((column) => holds(row[column]));
  });
  const key = { gap: Math.abs, a: (gap) => -gap, b: (gap) => gap }[fields.order.value];
  if (key) {
    const gap = (row) => (row[a] === row[b] ? 0 : agreement(row[b], row[REFERENCE]).share - agreement(row[a], row[REFERENCE]).share);
    const keys = new Map(lines.map((line) => [line, key(gap(split.rows[line]))]));
    lines.sort((x, y) => keys.get(y) - keys.get(x));
  }
  const shown = lines.slice(0, Math.max(PAGE, +state.get("rows") || 0));
  browser.replaceChildren(...shown.map((line) => article(split, line, [a, b], phrase)));
  count.textContent = `${shown.length} of ${lines.length}`;
  more.hidden = shown.length === lines.length;
}

function change(extra, replace) {
  const state = new URLSearchParams([...new FormData(controls), ...extra]);
  show(state);
  history[replace ? "replaceState" : "pushState"](null, "", `?${state}#sentences`);
}

// One search is one step back, however many letters it has. It ends with Enter or a pause, or
// when what was typed is deleted or replaced.
const PAUSE = 1500;  // milliseconds
let last = null;  // the latest edit of the search that is being typed

controls.addEventListener("input", ({ target }) => {
  const text = target.value, time = Date.now(), deleted = !!last?.text.startsWith(text);
  const goesOn = last && time - last.time < PAUSE && (text.startsWith(last.text) || (deleted && last.deleted));
  change([], goesOn && target === fields.query);
  last = target === fields.query ? { text, time, deleted } : null;
});
controls.addEventListener("submit", (event) => { event.preventDefault(); last = null; });
more.addEventListener("click", () => change([["rows", browser.children.length + PAGE]], true));
addEventListener("popstate", () => { last = null; show(new URLSearchParams(location.search)); });
show(new URLSearchParams(location.search));
// The browser looked for its place before the list was there.
if (location.hash === "#sentences") document.getElementById("sentences").scrollIntoView();
