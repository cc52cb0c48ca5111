// What no longer fits the results, each with the way to mend it.
import { button, h, many } from "./dom.js";

/** @param {string} id @param {Overview} overview @param {(job: string) => Promise<void>} run */
export function noticesOf(id, { notices, table_error }, run) {
  /** @param {string} label @param {string} screen */
  const link = (label, screen) =>
    h("a", { href: `#/results/${id}/${screen}`, className: "button" }, label);
  /** @param {string} words @param {Node} [action] */
  const notice = (words, action) => h("div", "warning actions", h("p", "grow", words), action);
  const { stopped, layout_changed, layout_gone, photos_gone, rescaled } = notices;
  return [
    stopped &&
      notice(
        "An update was stopped. These are the results from before it.",
        button("Continue", () => run("update")),
      ),
    layout_changed &&
      notice(
        "The layout’s file has changed. These results still use it as it was.",
        link("Read it again", "settings/read"),
      ),
    layout_gone &&
      notice(
        `The layout is no longer at ${layout_gone}. These results use it as it was last read.`,
        link("Say where the layout is", "settings"),
      ),
    photos_gone &&
      notice(
        `The folder ${photos_gone} is no longer there. Its counts stay, but its photos cannot be shown.`,
        link("Say where the photos are", "add"),
      ),
    rescaled > 0 &&
      !stopped &&
      notice(
        `The scale has changed since the model looked at ${many(rescaled, "photo")}.`,
        link("Count them at this scale", "add/read"),
      ),
    notices.unfamiliar &&
      notice(
        "These pictures look unlike the fields that the model learnt from, so its counts may be off throughout. Check ten at random to find out.",
      ),
    Object.entries(notices.beside).map(([name, beside]) =>
      notice(
        `In the results’ folder, ${name} was edited or is open, so it is kept as it is. Today’s figures are in ${beside}, and in the download.`,
      ),
    ),
    table_error && notice(`The tables could not be written. ${table_error}`),
  ];
}
