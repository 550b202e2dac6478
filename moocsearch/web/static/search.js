// Search as you type, and filters, sorts and pages without a reload.
import { abort, formUrl, load, onHistory, record, refill, swap } from "./swap.js";
import { recall, remember } from "./tab.js";

const PAUSE_MS = 150;
const REST_MS = 1200;
const [form, box, results, filters] = ["search", "q", "results", "filters"].map((id) => document.getElementById(id));
const finder = results.parentElement;
let timer, resting;
// The text of the current history entry, while that is only typed and so may be typed over, and whether the keys rested.
let draft;

function searchUrl() {
  const fields = new FormData(form);
  // A correction is declined for one text only.
  if (fields.get("spell_for") !== box.value.trim()) fields.delete("spell");
  fields.delete("spell_for");
  return formUrl(form, fields);
}

function cancel() {
  clearTimeout(timer);
  clearTimeout(resting);
  abort();
}

// A draft that the learner has rested on is a search of its own, unless they go on to finish its last word.
function replacesDraft(text) {
  if (!draft) return false;
  const finishesWord = text.startsWith(draft.text) && /^\S\S/.test(text.slice(draft.text.length - 1));
  return !draft.rested || !draft.text.trim() || finishesWord;
}

function addToHistory(url, cause) {
  const text = new URL(url).searchParams.get("q") ?? "";
  const stays = url === location.href;
  const replaces = cause === "history" || (["typing", "submit"].includes(cause) && replacesDraft(text));
  record(url, !replaces);
  if (cause !== "typing") draft = undefined;
  else if (!stays) draft = { text, rested: false };
}

// `cause` is "typing", "submit", "control", "link" or "history".
async function show(url, cause) {
  cancel();
  // Enter on results that an event has already named is the same search, and must not count as a second one.
  const named = url === location.href && window.moocsearch?.isNamed() && document.getElementById("query-id");
  const loaded = await load(url, () => show(url, cause), cause === "typing" || named ? { "X-Typing": "1" } : {});
  if (!loaded) return;
  const { page } = loaded;
  addToHistory(loaded.url, cause);
  if (named) page.getElementById("query-id")?.replaceWith(named);
  update(page, cause === "typing");
  if (cause === "link" || cause === "history") box.value = page.getElementById("q").value;
  if (cause === "link") goToResults();
}

function goToResults() {
  results.focus({ preventScroll: true });
  document.getElementById("status").scrollIntoView({ block: "nearest" });
}

// The link back from a course names its card, which returns to the height at which it was clicked.
function returnToCard() {
  if (!location.hash.startsWith("#course-")) return;
  const card = document.getElementById(location.hash.slice(1));
  history.replaceState(null, "", location.pathname + location.search);
  if (!card) return;
  const left = recall("card");
  card.querySelector("[data-result]").focus({ preventScroll: true });
  if (left?.id === card.id) scrollBy(0, card.getBoundingClientRect().top - left.top);
  else card.scrollIntoView();
}

function reveal(part) {
  refill(part);
  document.getElementById(part.id).classList.remove("outdated");
}

function update(page, typing) {
  const interpretation = document.getElementById("interpretation");
  const interpretationHeight = interpretation.getBoundingClientRect().height;
  // Remarks on a half-typed word would flicker and push the results about, so they wait for the keys to rest.
  const waiting = [];
  swap(page, (part) => {
    const target = document.getElementById(part.id);
    if (typing && part.dataset.swap === "paused" && part.textContent !== target.textContent) {
      target.classList.add("outdated");
      waiting.push(part);
    } else reveal(part);
  });
  resting = setTimeout(() => {
    waiting.forEach(reveal);
    if (draft) draft.rested = true;
  }, REST_MS);
  interpretation.style.minHeight = typing ? `${interpretationHeight}px` : "";
  interpretation.classList.toggle("brief", typing);
}

function typed(event) {
  cancel();
  // Half-composed text is no query, but phone keyboards compose even plain words.
  if (event.isComposing && !matchMedia("(pointer: coarse)").matches) return;
  timer = setTimeout(() => show(searchUrl(), "typing"), PAUSE_MS);
}

box.addEventListener("input", typed);
box.addEventListener("compositionend", typed);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  show(searchUrl(), "submit");
});
document.addEventListener("change", ({ target }) => {
  if (target.form === form && target !== box) show(searchUrl(), "control");
});
results.addEventListener("click", ({ target }) => {
  draft = undefined;
  const card = target.closest(".card");
  if (card) remember("card", { id: card.id, top: card.getBoundingClientRect().top });
});
filters.addEventListener("click", ({ target }) => {
  if (!target.closest("#show-results")) return;
  filters.open = false;
  goToResults();
});
finder.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (link?.pathname !== location.pathname) return;
  if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  show(link.href, "link");
});
onHistory((url) => show(url, "history"));

const wide = matchMedia("(min-width: 52rem)");
wide.addEventListener("change", () => (filters.open = wide.matches));
filters.open = wide.matches;
returnToCard();
// Text may have been typed before this script arrived.
if (box.value !== box.defaultValue) typed({});
