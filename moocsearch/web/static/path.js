// Plans the path again as soon as a box is ticked or a term is added.
import { formUrl, load, onHistory, record, swap } from "./swap.js";

const form = document.getElementById("plan");

async function show(url, deliberate) {
  const loaded = await load(url, () => show(url, deliberate));
  if (!loaded) return;
  if (deliberate) record(loaded.url, true);
  swap(loaded.page);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  show(formUrl(form), true);
});
document.addEventListener("change", ({ target }) => {
  if (target.form === form && target.type === "checkbox") show(formUrl(form), true);
});
onHistory((url) => show(url, false));
