import { checkScreen } from "./check.js";
import { fill, h, setTrail } from "./dom.js";
import { resultsScreen } from "./results.js";
import { setupScreen } from "./setup.js";
import { startScreen } from "./start.js";
import { settingsScreen, updateScreen } from "./update.js";

const screen = /** @type {HTMLElement} */ (document.getElementById("screen"));
let leaving = new AbortController();

async function route() {
  leaving.abort();
  leaving = new AbortController();
  const left = leaving.signal;
  const [name, id, key, detail] = location.hash.split("/").slice(1);
  // Each screen has an element of its own, so a slow one cannot draw over the next.
  const page = h("div", "page", h("p", "waiting", "Opening…"));
  fill(screen, page);
  setTrail();
  scrollTo(0, 0);
  try {
    if (name === "new") await setupScreen(page);
    else if (key === "add" || key === "recount")
      await updateScreen(page, id, key === "recount", detail && decodeURIComponent(detail));
    else if (key === "settings") await settingsScreen(page, id, detail === "read");
    else if (name === "results" && key) await checkScreen(page, id, key, left);
    else if (name === "results") await resultsScreen(page, id, left);
    else await startScreen(page);
  } catch (error) {
    page.className = "page";
    fill(
      page,
      h("p", "error", /** @type {Error} */ (error).message),
      h(
        "div",
        "actions",
        key && h("a", { href: `#/results/${id}` }, "Back to the results"),
        h("a", { href: "#/" }, "Back to the start"),
      ),
    );
  }
}

// The cookie holds the token from here on.
history.replaceState(null, "", `/${location.hash}`);
addEventListener("hashchange", route);
for (const kind of ["dragover", "drop"]) addEventListener(kind, (event) => event.preventDefault());
route();
