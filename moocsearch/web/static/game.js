// Plays the concept game through the API, which alone knows the planted cards.
const PATIENCE_MS = 15000;
const TOTAL_KEY = "moocsearch.points";
const part = (id) => document.getElementById(id);
const [cards, hand, submit, trouble] = ["cards", "hand", "submit", "trouble"].map(part);
const routes = part("game").dataset;
const messages = JSON.parse(routes.messages);
const { lang } = document.documentElement;

// There is no lasting id where the learner has opted out or storage is blocked, and then nothing is stored.
const lastingId = window.moocsearch?.clientId();
const player = {
  course: new URLSearchParams(location.search).get("course"),
  client_id: lastingId ?? crypto.getRandomValues(new Uint32Array(4)).join("-"),
};
let round, retry, busy;
let total = 0;

const flagged = () => round.cards.filter((_, at) => cards.children[at].firstChild.ariaPressed === "true");

function counted(count, forms) {
  const form = forms[new Intl.PluralRules(lang).select(count)] ?? forms.other;
  // In the digits that the server writes.
  return form.replaceAll("{count}", count.toLocaleString(lang, { numberingSystem: "latn" }));
}

function addToTotal(points) {
  total += points;
  try {
    if (lastingId) {
      // Another tab may have scored meanwhile.
      total = Math.max(total, (parseInt(localStorage.getItem(TOTAL_KEY), 10) || 0) + points);
      localStorage.setItem(TOTAL_KEY, total);
    }
  } catch {
    // The total then lasts as long as the page.
  }
  part("total").textContent = counted(total, messages.total);
  part("total").hidden = false;
}

async function post(url, fields) {
  busy = trouble.hidden = true;
  try {
    const response = await fetch(url, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ ...player, ...fields }),
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    const reply = await response.json();
    // The API's messages are in English.
    if (reply.error && new Intl.Locale(lang).language !== "en") reply.error.message = messages.failed;
    return reply;
  } catch {
    return { error: { message: trouble.dataset.offline } };
  } finally {
    busy = false;
  }
}

function report(error, again) {
  trouble.firstElementChild.textContent = error.message;
  trouble.hidden = false;
  trouble.lastElementChild.focus();
  retry = again;
}

function labelSubmit() {
  const count = flagged().length;
  submit.textContent = count ? counted(count, messages.submit) : messages.submitNone;
}

function card(label) {
  const item = part("card").content.firstElementChild.cloneNode(true);
  item.querySelector("bdi").textContent = label;
  return item;
}

async function deal(note = "") {
  if (busy) return;
  const reply = await post(routes.rounds);
  part("note").textContent = reply.error ? "" : note;
  if (reply.error) return report(reply.error, () => deal(note));
  const arriving = !round && !retry;
  round = reply;
  cards.replaceChildren(...round.cards.map(card));
  labelSubmit();
  hand.disabled = submit.hidden = false;
  part("score").hidden = true;
  part("round").hidden = !round.cards.length;
  part("end").hidden = !part("round").hidden;
  if (!arriving) part(round.cards.length ? "question" : "thanks").focus();
}

function explanation(result) {
  if (!result.counted) return messages.notCounted;
  const checks = result.passed_checks ? messages.passed : messages.missed;
  return `${result.others ? counted(result.others, messages.agreeing) : messages.alone} ${checks}`;
}

async function answer() {
  if (busy) return;
  hand.disabled = true;
  const result = await post(routes.answers, { ...round, flagged: flagged() });
  if (result.error?.code === "bad_request") return deal(messages.dealtAgain);
  if (result.error) {
    hand.disabled = false;
    return report(result.error, answer);
  }
  addToTotal(result.points);
  part("note").textContent = "";
  part("points").textContent = result.counted
    ? counted(result.possible, messages.outOf).replace("{points}", result.points)
    : counted(0, messages.points);
  part("why").textContent = explanation(result);
  submit.hidden = true;
  part("score").hidden = false;
  part("verdict").focus();
}

// The second half of a double click may land on the button that took the first one's place.
function onPress(button, act) {
  button.addEventListener("click", ({ detail }) => detail > 1 || act());
}

cards.addEventListener("click", ({ target }) => {
  const button = target.closest("button:enabled");
  if (!button) return;
  button.ariaPressed = String(button.ariaPressed !== "true");
  labelSubmit();
});
onPress(submit, answer);
onPress(part("next"), deal);
onPress(trouble.lastElementChild, () => retry());
addToTotal(0);
part("note").textContent = messages.dealing;
deal();
