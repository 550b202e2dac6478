// Keyboard shortcuts of every page: "/" for the search box, and arrows through the results.
const box = document.getElementById("q");

document.addEventListener("keydown", (event) => {
  // An input method uses the arrows to choose among its candidates.
  if (event.isComposing || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/" && !event.target.matches("input:not([type=checkbox])")) {
    event.preventDefault();
    box.focus();
    box.select();
  }
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || event.shiftKey) return;
  const stops = [box, ...document.querySelectorAll("#results [data-result]")];
  const at = event.target.id === "results" ? 0 : stops.indexOf(event.target);
  const next = at >= 0 && stops[at + step];
  if (!next) return;
  event.preventDefault();
  next.focus({ preventScroll: true });
  (next.closest("li") ?? next).scrollIntoView({ block: "nearest" });
});
