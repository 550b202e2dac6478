// A search client for InstantSearch, over moocsearch's JSON API. See docs/instantsearch.md.
// One module with no imports, so that a site can load it from the server or copy it among its own sources.

const INDEX = "courses";
const PAGE_SIZE = 20;
const FACET_SIZE = 100;
const REST_MS = 1500;
// These ask for less in a reply, or only label a search, so no result depends on them.
const HARMLESS = [
  ...["analyticsTags", "clickAnalytics", "getRankingInfo", "facetingAfterDistinct"],
  ...["attributesToRetrieve", "attributesToHighlight", "responseFields"],
];

function refuse(message) {
  throw new Error(`moocsearch: ${message}`);
}

const list = (value) => [value ?? []].flat();
const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value, name)]));
// A hit has its other columns under `extra`.
const fieldOf = (attribute) => attribute.replace(/^extra\./, "");

// Filters. A condition is a list of alternatives, each with a field and either a value or the ends of a range.

const NUMBER = String.raw`-?\d+(?:\.\d+)?(?:e[+-]?\d+)?`;
const COMPARISON = new RegExp(String.raw`^(.+?)\s*(<=|>=|!=|<|>|=)\s*(${NUMBER})$`);
const BETWEEN = new RegExp(String.raw`^(.+?)\s*:\s*(${NUMBER}) TO (${NUMBER})$`);
const WORD = String.raw`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\s()"':<>=!]+`;
const TERM = new RegExp(
  String.raw`^(${WORD})\s*(?:((?:[<>!]?=|[<>])\s*${NUMBER}|:\s*${NUMBER} TO ${NUMBER})|:\s*(${WORD}))(?=[\s)]|$)`,
);

// Widgets know only numbers. A day is a Unix time, and a time of day is in hours.
const AXES = {
  date: {
    write: (seconds) => new Date(1000 * seconds).toISOString().slice(0, 10),
    read: (day) => Date.parse(day) / 1000,
  },
  time: {
    write: (hours) => (hours < 24 ? new Date(Math.round(60 * hours) * 60_000).toISOString().slice(11, 16) : "24:00"),
    read: (time) => Number(time.slice(0, 2)) + time.slice(3) / 60,
  },
};

function facetFilter(text) {
  const [, attribute, minus, value] = text.match(/^([^:]+):(-?)(.+)$/s) ?? refuse(`"${text}" is not attribute:value.`);
  return { field: fieldOf(attribute), value: value.replace(/^\\-/, "-"), negated: Boolean(minus) };
}

function numericFilter(text) {
  const [, attribute, low, high] = text.match(BETWEEN) ?? [];
  if (attribute) return { field: fieldOf(attribute), low: Number(low), high: Number(high) };
  const [, name, operator, number] = text.match(COMPARISON) ?? refuse(`"${text}" is no comparison with a number.`);
  return {
    field: fieldOf(name),
    ...(operator[0] !== "<" && { low: Number(number), above: operator === ">" }),
    ...(operator[0] !== ">" && { high: Number(number), below: operator === "<" }),
    negated: operator === "!=",
  };
}

// A range widget sends its two ends apart, and they are one choice.
function withJoinedEnds(conditions) {
  const joined = [];
  for (const condition of conditions) {
    const [end] = condition;
    const fits = ([other, more]) =>
      !more && other.field === end.field && !("low" in other && "low" in end) && !("high" in other && "high" in end);
    const at = condition.length === 1 ? joined.findIndex(fits) : -1;
    const range = at >= 0 && { ...joined[at][0], ...end };
    if (range && (range.low < range.high || (range.low === range.high && !range.above && !range.below))) {
      joined[at] = [range];
    } else joined.push(condition);
  }
  return joined;
}

// The `filters` parameter: conditions joined by AND, each of terms joined by OR.
function parsedFilters(text) {
  let rest = text.trim();
  const fail = (why) => refuse(`cannot apply the filters "${text}". ${why}`);
  const unquoted = (word) => (/^["']/.test(word) ? word.slice(1, -1).replace(/\\(.)/g, "$1") : word);

  function take(pattern) {
    const found = rest.match(pattern);
    if (found) rest = rest.slice(found[0].length).trimStart();
    return found;
  }

  function operand() {
    if (take(/^\(/)) {
      const inner = expression();
      return take(/^\)/) ? inner : fail("A bracket is not closed.");
    }
    const negated = Boolean(take(/^NOT\s/));
    const [, attribute, numeric, value] = take(TERM) ?? fail(`Write attribute:value or a comparison at "${rest}".`);
    const field = fieldOf(unquoted(attribute));
    const term = numeric ? numericFilter(field + numeric) : { field, value: unquoted(value) };
    return [[{ ...term, negated: negated !== Boolean(term.negated) }]];
  }

  function expression() {
    const [operands, operators] = [[operand()], new Set()];
    for (let found; (found = take(/^(AND|OR)(?=[\s(])/)); operands.push(operand())) operators.add(found[1]);
    if (!operators.has("OR")) return operands.flat();
    if (operators.has("AND") || operands.some((one) => one.length > 1)) fail("Write them as (a OR b) AND c.");
    return [operands.flat(2)];
  }

  const conditions = rest ? expression() : [];
  return rest ? fail(`Write AND or OR before "${rest}", or quote a value that has spaces.`) : conditions;
}

function filterText({ field, value, low, high, above, below, negated }, units) {
  const unit = units[field];
  // Beside a currency, three digits after a point would be read as thousands.
  const withUnit = (number) => `${`${number}`.replace(/\.\d{3}$/, "$&0")} ${unit}`;
  const end = (number) => (number === undefined ? "" : (AXES[unit]?.write ?? (unit ? withUnit : String))(number));
  const range = () => `${end(low)}${above ? "<" : ""}..${below ? "<" : ""}${end(high)}`;
  return `${negated ? "-" : ""}${field}:${value ?? range()}`;
}

// Requests

function readRequest({ indexName, params }, units) {
  const [index, ...sort] = indexName.split(":");
  if (index !== INDEX) refuse(`there is no index "${indexName}". Use "${INDEX}", or a sort as "${INDEX}:price:asc".`);
  // What is left over has no meaning here.
  const {
    query, page, hitsPerPage, facets, maxValuesPerFacet, facetFilters, numericFilters, filters, distinct, typoTolerance,
    highlightPreTag, highlightPostTag, attributesToSnippet, snippetEllipsisText, analytics, userToken,
    facetName, facetQuery, maxFacetHits,
    ...others
  } = params ?? {};
  for (const [name, value] of Object.entries(others)) {
    if (!HARMLESS.includes(name) && list(value).some((one) => one !== "")) refuse(`"${name}" is not supported.`);
  }
  if (![undefined, true, false, 0, 1].includes(distinct)) refuse(`"distinct" must be true or false.`);
  if (![undefined, true, false].includes(typoTolerance)) refuse(`"typoTolerance" must be true or false.`);
  const parsed = (given, parse) => list(given).map((one) => list(one).map(parse)).filter((one) => one.length);
  const conditions = [
    ...parsed(facetFilters, facetFilter),
    ...withJoinedEnds(parsed(numericFilters, numericFilter)),
    ...parsedFilters(filters ?? ""),
  ];
  return {
    shared: {
      q: query ?? "",
      sort: fieldOf(sort.join(":")),
      group: distinct,
      spell: typoTolerance,
      facet_size: maxFacetHits ?? maxValuesPerFacet ?? FACET_SIZE,
      facet_query: facetQuery,
    },
    size: facetName ? 0 : Number(hitsPerPage ?? PAGE_SIZE),
    page: Number(page ?? 0),
    attributes: list(facetName ?? facets),
    required: conditions.map((condition) => condition.map((one) => filterText(one, units))),
    chosen: [],
  };
}

// For each facet with a choice, InstantSearch repeats the search without that choice. The API counts a facet without
// its own `filter` anyway, so one request answers both once the choice is moved from `require` to there.
function absorbs(main, repeat) {
  const [attribute, more] = repeat.attributes;
  const isSame = JSON.stringify(main.shared) === JSON.stringify(repeat.shared);
  if (repeat.size || more || !main.attributes.includes(attribute) || !isSame) return false;
  const lacking = [...main.required, ...main.chosen];
  for (const condition of repeat.required) {
    const at = lacking.findLastIndex((other) => JSON.stringify(other) === JSON.stringify(condition));
    if (at < 0) return false;
    lacking.splice(at, 1);
  }
  const isOwn = (condition) => condition.every((text) => text.startsWith(`${fieldOf(attribute)}:`));
  if (lacking.length !== 1 || !isOwn(lacking[0]) || main.chosen.some(isOwn)) return false;
  main.required = main.required.filter((condition) => condition !== lacking[0]);
  main.chosen.push(lacking[0]);
  return true;
}

function apiParameters({ shared, size, page, attributes, required, chosen }, units) {
  const fields = attributes.map(fieldOf);
  return {
    ...shared,
    size,
    from: page * size,
    filter: chosen.flat(),
    require: required.map((condition) => condition.join(" OR ")),
    facet: fields.length ? fields : "",
    // Any facet may be a range widget's.
    stats: fields.map((field) => (units[field] && !AXES[units[field]] ? `${field}:${units[field]}` : field)),
    typing: true,
  };
}

// Highlights. Until the last step they are as the API gives them: escaped HTML with <mark> tags.

const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;" };
const CHARACTERS = Object.fromEntries([...Object.entries(ENTITIES).map((pair) => pair.reverse()), ["&#x27;", "'"]]);
const escaped = (text) => text.replace(/[&<>"']/g, (character) => ENTITIES[character]);
const unescaped = (html) => html.replace(/&[#\w]+;/g, (entity) => CHARACTERS[entity] ?? entity);

function highlight(html, { highlightPreTag = "<mark>", highlightPostTag = "</mark>" }) {
  // InstantSearch would take a course's own "<mark>" for a tag. A word joiner in it stops that, and is not seen.
  const inert = (text) => text.replace(/<(?=\/?mark>)|_(?=_\/?ais-highlight__)/g, "$&\u2060");
  const parts = html.split(/<\/?mark>/).map((part) => inert(unescaped(part)));
  // These tags say that InstantSearch will escape the text. With any others, it may go into the page as it is.
  const safe = highlightPreTag === "__ais-highlight__" ? parts : parts.map(escaped);
  return {
    value: safe.map((part, at) => (at % 2 ? highlightPreTag + part + highlightPostTag : part)).join(""),
    matchLevel: parts.length > 1 ? "full" : "none",
    matchedWords: safe.filter((_, at) => at % 2),
  };
}

function snippet(html, length, ellipsis = "…") {
  const words = html.replace(/^…|…$/g, "").split(" ");
  const match = words.findIndex((word) => word.includes("<mark>"));
  const start = Math.max(0, Math.min(match - Math.floor(length / 3), words.length - length));
  const cut = (isCut) => (isCut ? escaped(ellipsis) : "");
  const shown = words.slice(start, start + length).join(" ");
  return cut(start || html.startsWith("…")) + shown + cut(start + length < words.length || html.endsWith("…"));
}

// Of the same shape as the hit, since a widget shows nothing for an attribute that is missing here.
function eachText(value, show, path = "", html) {
  if (Array.isArray(value)) return value.map((item) => eachText(item, show, path));
  if (!value || typeof value !== "object") return show(html ?? escaped(`${value ?? ""}`), path);
  // A hit has highlights, and so may a record within it. A column that has that name is the source's own text.
  const marked = (name) => (path.startsWith("extra") ? undefined : value.highlights?.[name]);
  return mapValues(value, (item, name) => eachText(item, show, path ? `${path}.${name}` : name, marked(name)));
}

function hitOf(hit, params) {
  const lengths = new Map(list(params.attributesToSnippet).map((one) => one.split(":")));
  function short(html, path) {
    const name = [path, "*"].find((one) => lengths.has(one));
    return name ? snippet(html, Number(lengths.get(name) ?? 10), params.snippetEllipsisText) : html;
  }
  return {
    ...hit,
    objectID: hit.id,
    _highlightResult: eachText(hit, (html) => highlight(html, params)),
    _snippetResult: eachText(hit, (html, path) => highlight(short(html, path), params)),
  };
}

function markedStarts(value, query) {
  const fold = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  const words = /([\p{L}\p{M}\p{N}]+)/u;
  const starts = fold(query).split(words).filter((_, at) => at % 2);
  const marked = (word) => {
    const length = Math.max(0, ...starts.filter((start) => fold(word).startsWith(start)).map((start) => start.length));
    return length ? `<mark>${word.slice(0, length)}</mark>${word.slice(length)}` : word;
  };
  return value.split(words).map((part, at) => (at % 2 ? marked(part) : escaped(part))).join("");
}

// Replies

function checkNames(reply, { attributes }) {
  const misnamed = Object.keys(reply.facets).find((field) => !attributes.map(fieldOf).includes(field));
  if (misnamed) refuse(`the field is called "${misnamed}". Give exactly that as the widget's attribute.`);
}

// A toggle looks for a boolean's count under JavaScript's spelling.
const spelt = (value) => (/^(True|False)$/.test(value) ? value.toLowerCase() : value);
const counts = (values) => Object.fromEntries(values.map(({ value, count }) => [spelt(value), count]));

function resultOf(reply, { indexName, params = {} }, { shared, size, page, attributes }, units) {
  const { query_id: queryID, total, hits, facets, stats, ...others } = reply;
  const byAttribute = (of) => Object.fromEntries(attributes.map((attribute) => [attribute, of(fieldOf(attribute))]));
  function ends(field) {
    const read = AXES[units[field]]?.read ?? Number;
    return stats[field] && { min: read(stats[field].min), max: read(stats[field].max) };
  }
  return {
    ...others,
    index: indexName,
    query: shared.q,
    queryID,
    hits: hits.slice(0, size).map((hit) => hitOf(hit, params)),
    nbHits: total,
    page,
    hitsPerPage: size,
    nbPages: size && Math.ceil(total / size),
    facets: byAttribute((field) => counts(list(facets[field]))),
    facets_stats: byAttribute(ends),
    exhaustiveNbHits: true,
    exhaustiveFacetsCount: true,
  };
}

// Events. The site script delivers them, with its queue, its retries and its respect for a learner's opt-out.

const ACTIONS = { click: "click", conversion: "enroll" };
const THUMBS = ["relevant", "not_relevant"];

function eventSender(server, key) {
  const script = Object.assign(document.createElement("script"), { src: `${server}/static/events.js` });
  Object.assign(script.dataset, { deliveryOnly: true, key: key ?? "" });
  const loaded = new Promise((resolve) => script.addEventListener("load", resolve));
  document.head.append(script);
  // At once if it can be, because a click may be the page's last act.
  return (...event) => (script.send ? script.send(...event) : loaded.then(() => script.send(...event)));
}

export function moocsearchClient(url, { key, units = {}, parameters = {}, events = true } = {}) {
  const server = `${url}`.replace(/\/$/, "");
  const send = events && globalThis.document ? eventSender(server, key) : undefined;
  units = Object.fromEntries(Object.entries(units).map(([attribute, unit]) => [fieldOf(attribute), unit]));
  let client, latest;

  async function ask(search) {
    const own = apiParameters(search, units);
    const taken = Object.keys(parameters).find((name) => name in own);
    if (taken) refuse(`the widgets set "${taken}". Use configure for it, and not the option "parameters".`);
    const all = Object.entries({ ...own, ...parameters });
    const pairs = all.flatMap(([name, values]) => list(values).map((value) => [name, value]));
    const headers = key ? { Authorization: `Bearer ${key}` } : {};
    const response = await fetch(`${server}/api/search?${new URLSearchParams(pairs)}`, { headers }).catch(() =>
      refuse(`cannot reach ${server}. If it is up, add this page's origin to its setting server.allow_origins.`),
    );
    const reply = await response.json().catch(() => refuse(`${server} answered ${response.status}, with no JSON.`));
    if (!response.ok) {
      const { code, message } = reply.error ?? {};
      const remedy = /with its unit|several currencies/.test(message) ? ` Give the client the option "units".` : "";
      throw Object.assign(new Error(`moocsearch: ${message}${remedy}`), { status: response.status, code });
    }
    checkNames(reply, search);
    return reply;
  }

  // Every search is logged as typing. It counts once an event names it, as this does when the learner stops to look.
  function countAtRest(requests, results) {
    setTimeout(() => {
      if (requests !== latest || document.hidden) return;
      results.forEach(({ queryID, hitsPerPage }, at) => {
        if (hitsPerPage && requests[at].params?.analytics !== false) send("impression", { queryId: queryID, client });
      });
    }, REST_MS);
  }

  async function search(requests) {
    latest = requests;
    // Without a site's own token, InstantSearch makes up one that lasts for a page.
    const token = `${requests[0]?.params?.userToken ?? ""}`;
    client = token.startsWith("anonymous-") ? undefined : token;
    const started = performance.now();
    const searches = requests.map((request) => readRequest(request, units));
    const mains = [];
    const answeredBy = searches.map((one) => {
      const at = mains.findIndex((main) => absorbs(main, one));
      return at >= 0 ? at : mains.push(one) - 1;
    });
    const replies = await Promise.all(mains.map(ask));
    const milliseconds = Math.round(performance.now() - started);
    const results = searches.map((one, at) => ({
      ...resultOf(replies[answeredBy[at]], requests[at], one, units),
      // InstantSearch adds these up.
      processingTimeMS: one.size ? milliseconds : 0,
    }));
    if (send) countAtRest(requests, results);
    return { results };
  }

  async function facetValues(request) {
    const { params } = request;
    const { facets } = await ask(readRequest(request, units));
    const shown = (value) => highlight(markedStarts(value, params.facetQuery ?? ""), params).value;
    const values = list(facets[fieldOf(params.facetName)]);
    return { facetHits: values.map(({ value, count }) => ({ value, count, highlighted: shown(value) })) };
  }

  function onEvent({ eventType, payload, hits }) {
    const action = THUMBS.includes(payload?.eventName) ? payload.eventName : ACTIONS[eventType];
    if (!action) return;
    list(payload?.objectIDs).forEach((course, at) => {
      const hit = hits?.find((one) => one.objectID === course);
      const [queryId, ordinal] = [hit?.__queryID ?? payload.queryID, hit?.__position ?? payload.positions?.[at]];
      send?.(action, { queryId, course, ordinal, client });
    });
  }

  return {
    search,
    searchForFacetValues: (requests) => Promise.all(requests.map(facetValues)),
    // With no null here, InstantSearch would fetch Algolia's own events library.
    insights: { insightsClient: null, onEvent },
  };
}
