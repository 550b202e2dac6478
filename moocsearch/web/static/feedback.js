// The thumbs of the search page. events.js sends a choice and remembers it, and a blocker may keep that script away.
const results = document.getElementById("results");
const resultOf = (group) => group.closest(".card")?.querySelector("[data-result]");

function mark(group) {
  const chosen = moocsearch.rating(resultOf(group));
  group.hidden = false;
  if (!chosen) return;
  const thanks = group.querySelector(".thanks");
  thanks.textContent = thanks.dataset.text;
  for (const button of group.querySelectorAll("button")) {
    button.setAttribute("aria-pressed", button.value === chosen);
    // A button that is really disabled would lose the focus.
    button.setAttribute("aria-disabled", true);
  }
}

function markAll() {
  results.querySelectorAll(".thumbs").forEach(mark);
}

if (window.moocsearch) {
  markAll();
  results.addEventListener("swapped", markAll);
  results.addEventListener("click", ({ target }) => {
    const group = target.closest(".thumbs");
    const button = group && target.closest("button");
    if (!button) return;
    moocsearch.rate(button.value, resultOf(group));
    mark(group);
  });
}
