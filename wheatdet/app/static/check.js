import { get, whenChangedElsewhere } from "./api.js";
import { button, fill, h, number, setTrail } from "./dom.js";
import { ordered, withFrames } from "./list.js";
import { sidePanel } from "./panel.js";
import { Session } from "./session.js";
import { preload, Viewer } from "./viewer.js";
import { walkPicture } from "./walk.js";

const REPEATING = new Set(["n", "p", "arrowright", "arrowleft", "+", "=", "-"]);
const CORNERS = {
  frame: "the frame’s four inner corners",
  crop: "the four corners of an area of crop",
};

/** The order of the list that the user came from. @param {string} id @param {string} key @returns {Promise<{keys: string[], plots: string[]}>} */
async function orderOf(id, key) {
  const saved = JSON.parse(sessionStorage.order ?? "{}");
  if (saved.id === id && saved.keys.includes(key)) return saved;
  /** @type {Overview} */
  const overview = await get(`results/${id}/overview`);
  const keys = ordered(overview.items).map((item) => item.key);
  return { keys: withFrames(keys, overview.items), plots: overview.plots };
}

/** @param {HTMLElement} page @param {string} id @param {string} key @param {AbortSignal} left */
export async function checkScreen(page, id, key, left) {
  const [{ keys, plots }, status, first] = await Promise.all([
    orderOf(id, key),
    get(`results/${id}`),
    get(`results/${id}/pictures/${key}`),
  ]);
  left.throwIfAborted();
  const session = new Session(id, keys, first, () => left.aborted || show());
  /** @param {Change} change */
  const edit = (change) => session.edit(change);
  const [stage, tools, hint] = [h("div", "stage"), h("div", "tools"), h("p", "hint")];
  /** @param {string} other */
  const open = (other) => session.open(other);
  const walk = walkPicture((own) => session.address(own), open);
  const panel = sidePanel(plots, edit, open);
  page.className = "";
  fill(page, h("div", "checking", h("div", "picture", tools, stage, hint), panel.element));
  const viewer = new Viewer(stage, edit, () => session.isSettled);
  left.addEventListener("abort", () => viewer.zoomer.destroy());

  /** @param {keyof Viewer["modes"]} mode */
  function toggle(mode) {
    viewer.modes[mode] = !viewer.modes[mode];
    showTools();
    viewer.draw();
  }

  /** Begin to click its corners; or stop. @param {"frame" | "crop" | null} what */
  function place(what) {
    const isOn = what && !(viewer.placed && viewer.placedAs === what);
    Object.assign(viewer, { placed: isOn ? [] : null, placedAs: what });
    showTools();
    viewer.draw();
  }

  function checkAndGoOn() {
    const { item, problem } = session.shown;
    if (!(problem ? session.isSettled : viewer.isReady)) return;
    if (!item.checked && !problem) edit({ action: "check" });
    session.go(1);
  }

  /** @type {Record<string, () => unknown>} */
  const actions = {
    n: () => session.go(1),
    p: () => session.go(-1),
    c: checkAndGoOn,
    z: () => session.reverse("undo"),
    y: () => session.reverse("redo"),
    m: () => location.assign(`#/results/${id}`),
    h: () => toggle("hidden"),
    f: () => toggle("faint"),
    b: () => toggle("adjusting"),
    "+": () => viewer.zoomer.viewport.zoomBy(1.6).applyConstraints(),
    "-": () => viewer.zoomer.viewport.zoomBy(1 / 1.6).applyConstraints(),
    0: () => viewer.zoomer.viewport.goHome(),
    k: () => viewer.classify(),
    escape: () => place(null),
  };
  Object.assign(actions, { arrowright: actions.n, arrowleft: actions.p, "=": actions["+"] });
  for (let digit = 1; digit <= 9; digit++) actions[digit] = () => viewer.classify(digit - 1);

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const typed = event.key?.toLowerCase(); // a choice from a list has no key
    const name = typed === "z" && event.shiftKey ? "y" : typed;
    const isBrowsers = event.altKey || ((event.ctrlKey || event.metaKey) && !"zy".includes(name));
    if (event.target instanceof HTMLInputElement || isBrowsers || !actions[name]) return;
    event.preventDefault();
    if (!event.repeat || REPEATING.has(name)) actions[name]();
  }

  /** @param {string} label @param {string} name of its key */
  const keyed = (label, name, className = "repeats") =>
    button([label, h("kbd", "", name.toUpperCase())], actions[name], className);

  function showTools() {
    const [view, { faint, hidden, adjusting }] = [session.shown, viewer.modes];
    const placing = viewer.placed && viewer.placedAs;
    /** @param {HTMLButtonElement} element @param {boolean} on */
    const pressed = (element, on) => Object.assign(element, { ariaPressed: String(on) });
    fill(
      tools,
      Object.assign(keyed("Undo", "z"), { disabled: view.history.undo === null }),
      Object.assign(keyed("Redo", "y"), { disabled: view.history.redo === null }),
      !view.problem && [
        pressed(keyed("Faint heads", "f"), faint),
        pressed(keyed("Adjust boxes", "b"), adjusting),
        pressed(keyed("Hide marks", "h"), hidden),
        view.has_quadrat &&
          pressed(
            button("Place the frame", () => place("frame")),
            placing === "frame",
          ),
        view.can_mark_crop &&
          pressed(
            button("Mark the crop", () => place("crop")),
            placing === "crop",
          ),
        h("span", "grow"),
        [
          ["−", "-"],
          ["+", "+"],
          ["Fit", "0"],
        ].map(([label, name]) => button(label, actions[name], "repeats")),
      ],
    );
    hint.classList.toggle("problem", Boolean(view.problem) && !view.item.frames);
    fill(
      hint,
      view.problem ??
        (placing && `Click ${CORNERS[placing]}. Escape cancels.`) ??
        ((view.awaits_count && "This picture waits to be counted again.") ||
          (hidden && "The marks are hidden, and clicks change nothing.") ||
          (adjusting && "Drag a box to move it, or its corner to resize it.") ||
          "Click a box to remove it, or a missed head to add it. Shift-click adds on top of a box. Scroll to zoom."),
      view.is_lost &&
        h("a", { href: `#/results/${id}/add`, className: "button" }, "Say where the photos are"),
    );
  }

  function show() {
    const view = session.shown;
    const place = keys.indexOf(view.item.key);
    history.replaceState(null, "", `#/results/${id}/${view.item.key}`);
    if (view.item.key !== viewer.view?.item.key && keys[place + 1]) {
      const next = session.address(keys[place + 1]);
      get(next).then((its) => its.problem || preload(`/api/${next}`, its), console.warn);
    }
    viewer.show(`/api/${session.address(view.item.key)}`, structuredClone(view));
    setTrail(
      h("a", { href: `#/results/${id}` }, status.name),
      h("span", "", `${number(place + 1)} of ${number(keys.length)}`),
    );
    showTools();
    walk.show(view);
    if (view.item.frames) stage.append(walk.element);
    else panel.room.append(walk.element);
    panel.show(view, [
      !view.problem && keyed("Checked, go on", "c", "primary large"),
      h(
        "div",
        "actions",
        keyed("Previous", "p", "grow repeats"),
        keyed("Next", "n", "grow repeats"),
      ),
      keyed("Back to the results", "m", "link"),
    ]);
  }

  const options = { signal: left, capture: true };
  addEventListener("keydown", onKey, { signal: left });
  addEventListener("pointerdown", (event) => session.hold(event.button === 0), options);
  // After the click that follows, which a timer waits for.
  for (const end of ["pointerup", "pointercancel", "dragend"])
    addEventListener(end, () => setTimeout(() => session.hold(false)), options);
  whenChangedElsewhere(() => session.catchUp(), left);
  const waiting = setInterval(() => session.lookForCount(), 1000);
  left.addEventListener("abort", () => clearInterval(waiting));
  show();
}
