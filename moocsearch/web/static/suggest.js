// Autocomplete, as an ARIA combobox. Focus stays in the box, and a closed list leaves the arrows to keys.js.
const PAUSE_MS = 80;
const SIZE = 6;
const box = document.getElementById("q");
const list = document.getElementById("suggestions");
const badges = [...document.getElementById("suggestion-kinds").content.children];
let offered = [];
// -1 is the typed text.
let active = -1;
let timer, pending;

function activate(index) {
  active = index;
  [...list.children].forEach((option, at) => option.setAttribute("aria-selected", at === index));
  if (index < 0) return box.removeAttribute("aria-activedescendant");
  box.setAttribute("aria-activedescendant", list.children[index].id);
  list.children[index].scrollIntoView({ block: "nearest" });
}

function span(className, ...content) {
  const element = Object.assign(document.createElement("span"), { className });
  element.append(...content);
  return element;
}

const isolated = (textContent) => Object.assign(document.createElement("bdi"), { textContent });

function option({ text, kind, details }, index) {
  const typed = box.value.trim();
  const shared = text.slice(0, typed.length).toLowerCase() === typed.toLowerCase() ? typed.length : 0;
  const words = span("words", span("typed", text.slice(0, shared)), text.slice(shared));
  words.dir = "auto";
  const item = document.createElement("li");
  item.id = `suggestion-${index}`;
  item.setAttribute("role", "option");
  const lines = span("lines", words);
  if (details) lines.append(" ", span("details", ...details.map((detail) => span("", isolated(detail), " "))));
  const badge = badges.find((one) => one.dataset.kind === kind);
  item.append(lines, ...(badge ? [" ", badge.cloneNode(true)] : []));
  item.addEventListener("click", () => choose(index));
  return item;
}

function offer(suggestions) {
  offered = suggestions;
  list.replaceChildren(...offered.map(option));
  list.hidden = !offered.length;
  box.setAttribute("aria-expanded", !list.hidden);
  activate(-1);
}

function cancel() {
  clearTimeout(timer);
  pending?.abort();
}

function close() {
  cancel();
  offer([]);
}

async function ask() {
  cancel();
  if (!box.value.trim() || document.activeElement !== box) return close();
  const { signal } = (pending = new AbortController());
  let found = [];
  try {
    const query = new URLSearchParams({ q: box.value, size: SIZE });
    for (const filter of new FormData(box.form).getAll("filter")) query.append("filter", filter);
    const response = await fetch(`${list.dataset.source}?${query}`, { signal });
    found = (await response.json()).suggestions ?? [];
  } catch {
    // The box works without suggestions, and a search reports its own failure.
  }
  if (signal.aborted) return;
  // A list that only repeats the box would hide results for nothing.
  const typed = box.value.trim().toLowerCase();
  offer(found.some(({ text, id }) => id || text.toLowerCase() !== typed) ? found : []);
}

// The server notes the search, and sends the learner on to the course.
function courseUrl(id) {
  const values = { id, q: box.value.trim(), lang: box.form.elements.lang?.value, client_id: window.moocsearch?.clientId() };
  return `${list.dataset.chosen}?${new URLSearchParams(Object.entries(values).filter(([, value]) => value))}`;
}

function choose(index) {
  const { text, id } = offered[index];
  // Puts a phone's keyboard away, and ends its composition before the text is replaced.
  if (matchMedia("(pointer: coarse)").matches) box.blur();
  close();
  if (id) return location.assign(courseUrl(id));
  box.value = text;
  box.form.requestSubmit();
}

function typed(event) {
  // An input method shows its own candidates in this place, but phone keyboards compose even plain words.
  if (event.isComposing && !matchMedia("(pointer: coarse)").matches) return close();
  cancel();
  activate(-1);
  timer = setTimeout(ask, PAUSE_MS);
}

function pressed(event) {
  // Safari ends a composition before it sends the Enter that did so, which only the code 229 gives away.
  if (event.isComposing || event.keyCode === 229 || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step && event.altKey) {
    (step > 0 ? ask : close)();
  } else if (list.hidden) {
    if (event.key === "Escape") cancel();
    return;
  } else if (step) {
    // A late reply must not replace the option that the learner has moved to.
    cancel();
    const stops = offered.length + 1;
    activate(((active + 1 + step + stops) % stops) - 1);
  } else if (event.key === "Escape") {
    close();
  } else if (event.key === "Enter" && active >= 0) {
    choose(active);
  } else {
    if (["ArrowLeft", "ArrowRight", "Home", "End"].includes(event.key)) activate(-1);
    return;
  }
  event.preventDefault();
}

// Set here, because without this script the box is no combobox.
box.setAttribute("role", "combobox");
box.setAttribute("aria-autocomplete", "list");
box.setAttribute("aria-controls", list.id);
close();
box.addEventListener("input", typed);
box.addEventListener("compositionend", typed);
box.addEventListener("keydown", pressed);
box.addEventListener("blur", close);
box.form.addEventListener("submit", close);
addEventListener("popstate", close);
// A blur would close the list before the click arrived.
list.addEventListener("mousedown", (event) => event.preventDefault());
// iOS leaves the focus in the box when the page beside it is tapped.
document.addEventListener("pointerdown", ({ target }) => box.form.contains(target) || close());
