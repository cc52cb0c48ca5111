import { follow, post } from "./api.js";
import { button, duration, fill, h, number } from "./dom.js";

/**
 * Show a job's progress in `place` until it ends.
 * @param {HTMLElement} place @param {string} id @param {AbortSignal} left
 */
export function showProgress(place, id, left) {
  const [title, words, bar] = [h("h2", "", "Starting…"), h("span", "grow"), h("progress", "")];
  fill(
    place,
    title,
    bar,
    h(
      "div",
      "actions",
      words,
      button("Stop", () => post(`results/${id}/stop`)),
    ),
    h("p", "quiet", "You can close this tab: the work goes on while wheatdet is running."),
  );
  /** @param {Job} job */
  function show({ title: doing, done = 0, total = 0, seconds }) {
    const going = done < total;
    title.textContent = doing
      ? going || !total
        ? `${doing}…`
        : "Writing the results…"
      : "Starting…";
    if (going) Object.assign(bar, { max: total, value: done });
    else bar.removeAttribute("value");
    const share = `${number(done)} of ${number(total)}. `;
    words.textContent = going ? share + (seconds ? `Time left: ${duration(seconds)}.` : "") : "";
  }
  return follow(id, show, left);
}
