// Plays the concept game through the API, which alone knows the planted cards.
const PATIENCE_MS = 15000;
const TOTAL_KEY = "moocsearch.points";
const part = (id) => document.getElementById(id);
const [cards, hand, submit, trouble] = ["cards", "hand", "submit", "trouble"].map(part);
const routes = part("game").dataset;

// There is no lasting id where the learner has opted out or storage is blocked, and then nothing is stored.
const lastingId = window.moocsearch?.clientId();
const player = {
  course: new URLSearchParams(location.search).get("course"),
  client_id: lastingId ?? crypto.getRandomValues(new Uint32Array(4)).join("-"),
};
let round, retry, busy;
let total = 0;

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const flagged = () => round.cards.filter((_, at) => cards.children[at].firstChild.ariaPressed === "true");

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
  part("total").textContent = `Total: ${counted(total, "point")}`;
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
    return await response.json();
  } catch {
    return { error: { message: "The site cannot be reached. Check your connection." } };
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
  submit.textContent = count ? `Submit ${counted(count, "flag")}` : "Submit with no flags";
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
  if (!result.counted) return "You have played these cards before, or reached the limit of rounds.";
  const basis = result.others
    ? `Points are for agreeing with ${counted(result.others, "other player")}`
    : "With no other player to agree with yet, cards earn half marks";
  return `${basis}. A few planted cards check for care, and missing them costs points.`;
}

async function answer() {
  if (busy) return;
  hand.disabled = true;
  const result = await post(routes.answers, { ...round, flagged: flagged() });
  if (result.error?.code === "bad_request") return deal("That round was out of date, so it has been dealt again.");
  if (result.error) {
    hand.disabled = false;
    return report(result.error, answer);
  }
  addToTotal(result.points);
  part("note").textContent = "";
  part("points").textContent = counted(result.points, "point");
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
part("note").textContent = "Dealing the cards…";
deal();
