// Tells moocsearch what a learner does with search results, on its own pages or any site's. See docs/site-script.md.
// One classic script, since a module from another origin needs CORS and a second request.
(() => {
  "use strict";
  const script = document.currentScript;
  if (!script?.src) return;
  const options = script.dataset;
  const endpoint = new URL("../api/events", script.src).href;
  const optedOut = Boolean(navigator.globalPrivacyControl) || navigator.doNotTrack === "1";

  // The server joins an event to a search by its text for this long.
  const KEEP_MS = 3600_000;
  const MAX_KEPT = 40;
  const MAX_TEXT = 1000;
  const RETRY_MS = 2000;
  const MAX_RETRY_MS = 60_000;
  const TICK_MS = 500;
  const REST_TICKS = 3;
  const THUMBS = ["relevant", "not_relevant"];

  const guarded =
    (work) =>
    (...values) => {
      try {
        return work(...values);
      } catch (error) {
        console.warn("moocsearch:", error);
      }
    };
  // Capturing at the window sees an event before the site's own handlers can stop it or change the page.
  const listen = (type, handler) => addEventListener(type, guarded(handler), { capture: true, passive: true });

  // Storage: localStorage, or this page's memory where that is blocked, full or unwanted.

  const memory = {};
  let persistent = !optedOut;

  function load(name) {
    try {
      if (persistent) return JSON.parse(localStorage.getItem(`moocsearch.${name}`));
    } catch {
      // What is unreadable gets overwritten, and `save` finds out whether storage works.
    }
    return memory[name];
  }

  function save(name, value) {
    memory[name] = value;
    try {
      if (persistent) localStorage.setItem(`moocsearch.${name}`, JSON.stringify(value));
    } catch {
      persistent = false;
    }
  }

  function recent(name) {
    const entries = load(name);
    return Array.isArray(entries) ? entries.filter((entry) => Date.now() - entry?.time < KEEP_MS) : [];
  }

  function keep(name, entry) {
    save(name, [...recent(name), { ...entry, time: Date.now() }].slice(-MAX_KEPT));
  }

  // An id that lasted for one page would make one learner look like many.
  function clientId() {
    if (typeof load("client") !== "string") {
      save("client", Array.from(crypto.getRandomValues(new Uint32Array(4)), (part) => part.toString(36)).join("-"));
    }
    return persistent ? load("client") : undefined;
  }

  // Delivery: an event stays queued until the server answers, and the server drops a body that it already has.

  const sending = new Set();
  let retry;
  let pause = RETRY_MS;

  async function deliver({ url, body }) {
    if (url !== endpoint || sending.has(body)) return;
    sending.add(body);
    try {
      // A string goes as text/plain, which needs no preflight unless there is a key.
      const headers = options.key ? { Authorization: `Bearer ${options.key}` } : {};
      const sent = { method: "POST", headers, body, keepalive: true, referrerPolicy: "no-referrer" };
      const { status } = await fetch(url, sent);
      if (status === 429 || status >= 500) return retryLater();
      save("queue", recent("queue").filter((entry) => entry.body !== body));
      pause = RETRY_MS;
    } catch {
      retryLater();
    } finally {
      sending.delete(body);
    }
  }

  function retryLater() {
    if (retry) return;
    retry = setTimeout(guarded(flush), pause);
    pause = Math.min(2 * pause, MAX_RETRY_MS);
  }

  function flush() {
    clearTimeout(retry);
    retry = undefined;
    recent("queue").forEach(deliver);
  }

  // The last search that an event named.
  let named;

  function send(action, subject) {
    if (optedOut && !THUMBS.includes(action)) return;
    const { queryId, text, course, ordinal, client } = subject;
    const event = {
      action_name: action,
      timestamp: new Date().toISOString(),
      query_id: queryId,
      client_id: (!optedOut && client) || clientId(),
      user_query: text,
      event_attributes: (ordinal || course) && { object: course && { object_id: course }, position: { ordinal } },
    };
    const entry = { url: endpoint, body: JSON.stringify([event]) };
    named = queryId ?? text;
    keep("queue", entry);
    deliver(entry);
    if (action === "click") keep("clicks", subject);
  }

  // Reading the page. Nothing is held on to, so results may come and go.

  const parameter = (name) => (name ? new URLSearchParams(location.search).get(name) : null);
  const resultLinks = () => (options.results ? [...document.querySelectorAll(options.results)] : []);
  const addressOf = (element) => element.closest("a[href]")?.href ?? element.querySelector("a[href]")?.href;

  function courseOf(element, address = addressOf(element)) {
    const { idAttribute, idPattern } = options;
    const own = idAttribute && element.closest(`[${idAttribute}]`)?.getAttribute(idAttribute);
    const matched = idPattern && address?.match(idPattern)?.[1];
    return own || (matched && decodeURIComponent(matched)) || undefined;
  }

  const identityOf = (link) => courseOf(link) ?? addressOf(link) ?? link;

  function searchBox() {
    const isParameter = /^[\w-]*$/.test(options.query ?? "") || parameter(options.query) !== null;
    return isParameter ? null : document.querySelector(options.query);
  }

  // The box's text before the learner edited it, which is what the results are for until they change.
  let edited;

  function boxText(box) {
    const links = resultLinks();
    const stands = edited?.links.every(([link, identity], at) => link === links[at] && identity === identityOf(link));
    return links.length ? (stands ? edited.text : box.value) : "";
  }

  function noteEdit({ target }) {
    if (target !== searchBox()) return;
    const links = resultLinks().map((link) => [link, identityOf(link)]);
    edited = links.length ? { text: boxText(target), links } : undefined;
  }

  function currentSearch() {
    const box = searchBox();
    const text = (box ? boxText(box) : parameter(options.query))?.trim().slice(0, MAX_TEXT) || undefined;
    const queryId = document.querySelector("[data-moocsearch-query-id]")?.dataset.moocsearchQueryId || undefined;
    return (queryId || text) && { queryId, text };
  }

  function resultsBefore(link) {
    const list = link.closest("ol[start]");
    const paged = (parameter(options.page) - 1) * options.pageSize;
    return Math.max(0, Math.floor(list ? list.start - 1 : parameter(options.offset) || paged) || 0);
  }

  // A result often has several links, such as its picture and its title.
  function resultOf(link) {
    const search = currentSearch();
    const at = link ? [...new Set(resultLinks().map(identityOf))].indexOf(identityOf(link)) : -1;
    return search && at >= 0 && { ...search, course: courseOf(link), ordinal: resultsBefore(link) + at + 1 };
  }

  // What the learner does.

  function clicked({ target, type, button }) {
    if (!(target instanceof Element) || (type === "auxclick" && button !== 1)) return;
    const enroll = options.enroll && target.closest(options.enroll);
    if (enroll) return enrolled(enroll);
    const result = options.results && resultOf(target.closest(options.results));
    if (result) send("click", result);
  }

  // Where the page tells its course, a click on another one must not get the credit.
  function enrolled(button) {
    const course = courseOf(button, location.href);
    const click = recent("clicks").findLast((one) => !course || one.course === course);
    if (click) send("enroll", click);
  }

  let resting = { key: undefined, ticks: 0 };

  // A fault, such as a wrong selector, ends the watch and so is reported once.
  function watch() {
    const search = !document.hidden && currentSearch();
    const key = search && (search.queryId ?? search.text);
    resting = { key, ticks: key === resting.key ? resting.ticks + 1 : 0 };
    if (key && key !== named && resting.ticks === REST_TICKS) send("impression", search);
    setTimeout(guarded(watch), TICK_MS);
  }

  // `result` is a result's link or a course's id. Without one, the subject is the whole search.
  function subjectOf(result) {
    if (result === undefined || result === null) return currentSearch();
    return resultOf(result instanceof Element ? result : resultLinks().find((link) => courseOf(link) === `${result}`));
  }

  // A reload gives the same text a new query id. A bare position means nothing beyond its own search.
  function keyOf({ queryId, text, course, ordinal }) {
    const search = ordinal && !course ? (queryId ?? text) : (text ?? queryId);
    return JSON.stringify([search, course ?? ordinal]);
  }

  function rating(result) {
    const subject = subjectOf(result);
    return subject ? recent("ratings").find(({ key }) => key === keyOf(subject))?.action : undefined;
  }

  // The first choice stands, since an event cannot be taken back.
  function rate(action, result) {
    const subject = subjectOf(result);
    if (!subject || rating(result) || !THUMBS.includes(action)) return false;
    send(action, subject);
    keep("ratings", { key: keyOf(subject), action });
    return true;
  }

  // instantsearch.js adds this script for its delivery alone, and that copy must not displace one that reads the page.
  script.send = guarded(send);
  if (!options.deliveryOnly || !window.moocsearch) {
    window.moocsearch = {
      rate: guarded(rate),
      rating: guarded(rating),
      clientId: guarded(clientId),
      isNamed: guarded(() => Boolean(named) && named === currentSearch()?.queryId),
    };
  }
  listen("beforeinput", noteEdit);
  listen("online", flush);
  guarded(flush)();
  if (optedOut) return;
  listen("click", clicked);
  listen("auxclick", clicked);
  listen("input", () => (resting.ticks = 0));
  if (options.results) guarded(watch)();
})();
