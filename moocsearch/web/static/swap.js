// Fetches the page that a form or a link would load, for its parts to be swapped into this one.
const PATIENCE_MS = 15000;
const [results, trouble] = ["results", "trouble"].map((id) => document.getElementById(id));
let pending, retry;
let current = location.search;

export function formUrl(form, fields = new FormData(form)) {
  const url = new URL(form.action);
  url.search = new URLSearchParams([...fields].filter(([, value]) => value.trim()));
  return url.href;
}

export function abort() {
  pending?.abort();
  results.ariaBusy = null;
}

// Gives nothing if a newer request took over, or after a failure, which it reports with a button that calls `again`.
export async function load(url, again, headers = {}) {
  abort();
  const mine = (pending = new AbortController());
  const deadline = setTimeout(() => mine.abort("late"), PATIENCE_MS);
  let page, response;
  results.ariaBusy = "true";
  try {
    response = await fetch(url, { signal: mine.signal, headers: { Accept: "text/html", ...headers } });
    page = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    // Reported below, unless a newer request is the reason.
  }
  clearTimeout(deadline);
  if (mine.signal.aborted && mine.signal.reason !== "late") return;
  results.ariaBusy = null;
  trouble.hidden = Boolean(page?.getElementById("results"));
  if (trouble.hidden) return { page, url: response.url };
  trouble.firstElementChild.textContent = page?.getElementById("reason")?.textContent ?? trouble.dataset.offline;
  retry = again;
}

export function record(url, deliberate) {
  history[deliberate && url !== location.href ? "pushState" : "replaceState"](null, "", url);
  current = location.search;
}

export function onHistory(show) {
  addEventListener("popstate", () => {
    // A link within the page changes only the fragment.
    if (location.search === current) return;
    current = location.search;
    show(location.href);
  });
}

export function refill(part) {
  document.getElementById(part.id).replaceChildren(...part.childNodes);
}

// An element with a data-key hands its focus, or its being open, to the one that takes its place.
export function swap(page, place = refill) {
  const keyed = (key) => document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  const focused = document.activeElement.dataset.key;
  const open = [...document.querySelectorAll("details[data-key][open]")].map((list) => list.dataset.key);
  document.title = page.title;
  page.querySelectorAll("[data-swap]").forEach((part) => place(part));
  for (const key of open) keyed(key)?.setAttribute("open", "");
  results.dispatchEvent(new Event("swapped"));
  if (!focused) return;
  const successor = keyed(focused) ?? results;
  if (successor.matches("input")) successor.closest("details")?.setAttribute("open", "");
  successor.focus({ preventScroll: true });
}

trouble.lastElementChild.addEventListener("click", () => retry());
document.documentElement.classList.add("scripted");
