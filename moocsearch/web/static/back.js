// Carries the way back to the results from one course's page to the next. The server knows it only on the first.
import { recall, remember } from "./tab.js";

const [back, all] = ["back", "all"].map((id) => document.getElementById(id));
const courses = new URL(back.dataset.courses, location).href;
const inherited = document.referrer.startsWith(courses) ? recall("results") : null;
// A page that is returned to keeps its own results, whatever was searched for since.
const { results } = history.state ?? { results: back.getAttribute("href") ?? inherited };

history.replaceState({ results }, "");
addEventListener("pageshow", () => remember("results", results));
if (results) {
  back.href = results;
  back.hidden = false;
  all.hidden = true;
}
