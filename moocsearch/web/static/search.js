// Search as you type. Fetches the page that the form or a link would load, and swaps in its parts.
const PAUSE_MS = 150;
const REST_MS = 1200;
const PATIENCE_MS = 15000;
const [form, box, results, filters, trouble] = ["search", "q", "results", "filters", "trouble"].map((id) =>
  document.getElementById(id),
);
const finder = results.parentElement;
let timer, resting, pending, retry;
// The last search that was chosen rather than typed through.
let settled = location.href;
let current = location.search;

function formUrl() {
  const url = new URL(form.action);
  const fields = new FormData(form);
  // A correction is declined for one text only.
  if (fields.get("spell_for") !== box.value.trim()) fields.delete("spell");
  fields.delete("spell_for");
  url.search = new URLSearchParams([...fields].filter(([, value]) => value.trim()));
  return url.href;
}

function cancel() {
  clearTimeout(timer);
  clearTimeout(resting);
  pending?.abort();
  results.ariaBusy = null;
}

// `cause` is "typing", "submit", "control", "link" or "history".
async function show(url, cause) {
  cancel();
  const mine = (pending = new AbortController());
  const deadline = setTimeout(() => mine.abort("late"), PATIENCE_MS);
  // Enter on results that an event has already named is the same search, and must not count as a second one.
  const named = url === location.href && window.moocsearch?.isNamed() && document.getElementById("query-id");
  const headers = { Accept: "text/html", ...((cause === "typing" || named) && { "X-Typing": "1" }) };
  let page, response;
  results.ariaBusy = "true";
  try {
    response = await fetch(url, { signal: mine.signal, headers });
    page = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    // Reported below, unless a newer search is the reason.
  }
  clearTimeout(deadline);
  if (mine.signal.aborted && mine.signal.reason !== "late") return;
  results.ariaBusy = null;
  trouble.hidden = Boolean(page?.getElementById("results"));
  if (!trouble.hidden) {
    trouble.firstElementChild.textContent =
      page?.getElementById("reason")?.textContent ?? "The search cannot be reached. Check your connection.";
    retry = () => show(url, cause);
    return;
  }
  record(response.url, cause);
  if (named) page.getElementById("query-id")?.replaceWith(named);
  swap(page, cause === "typing");
  if (cause === "link" || cause === "history") box.value = page.getElementById("q").value;
  if (cause === "link") {
    results.focus({ preventScroll: true });
    document.getElementById("status").scrollIntoView({ block: "nearest" });
  }
}

function record(url, cause) {
  // Typing overwrote the entry of the search before it, which Back should find after Enter.
  if (cause === "submit") history.replaceState(null, "", settled);
  const fresh = cause !== "typing" && cause !== "history" && url !== location.href;
  history[fresh ? "pushState" : "replaceState"](null, "", url);
  if (cause !== "typing") settled = url;
  current = location.search;
}

function refill(part) {
  const target = document.getElementById(part.id);
  target.replaceChildren(...part.childNodes);
  target.classList.remove("outdated");
}

function swap(page, typing) {
  const keyed = (key) => document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  const focused = document.activeElement.dataset.key;
  const open = [...document.querySelectorAll("details[data-key][open]")].map((list) => list.dataset.key);
  const reading = document.getElementById("reading");
  const readingHeight = reading.getBoundingClientRect().height;
  document.title = page.title;
  // Remarks on a half-typed word would flicker and push the results about, so they wait for the keys to rest.
  const waiting = [];
  for (const part of page.querySelectorAll("[data-swap]")) {
    const target = document.getElementById(part.id);
    if (typing && part.dataset.swap === "paused" && part.textContent !== target.textContent) {
      target.classList.add("outdated");
      waiting.push(part);
    } else refill(part);
  }
  resting = setTimeout(() => waiting.forEach(refill), REST_MS);
  reading.style.minHeight = typing ? `${readingHeight}px` : "";
  reading.classList.toggle("brief", typing);
  for (const key of open) keyed(key)?.setAttribute("open", "");
  results.dispatchEvent(new Event("swapped"));
  if (!focused) return;
  const successor = keyed(focused) ?? results;
  if (successor.matches("input")) successor.closest("details").open = true;
  successor.focus({ preventScroll: true });
}

function typed(event) {
  cancel();
  // Half-composed text is no query, but phone keyboards compose even plain words.
  if (event.isComposing && !matchMedia("(pointer: coarse)").matches) return;
  timer = setTimeout(() => show(formUrl(), "typing"), PAUSE_MS);
}

box.addEventListener("input", typed);
box.addEventListener("compositionend", typed);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  show(formUrl(), "submit");
});
document.addEventListener("change", ({ target }) => {
  if (target.form === form && target !== box) show(formUrl(), "control");
});
finder.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (link?.pathname !== location.pathname) return;
  if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  show(link.href, "link");
});
trouble.lastElementChild.addEventListener("click", () => retry());
addEventListener("popstate", () => {
  // The skip link changes only the fragment.
  if (location.search === current) return;
  current = location.search;
  show(location.href, "history");
});

const wide = matchMedia("(min-width: 52rem)");
wide.addEventListener("change", () => (filters.open = wide.matches));
filters.open = wide.matches;
document.documentElement.classList.add("scripted");
// Text may have been typed before this script arrived.
if (box.value !== box.defaultValue) typed({});
