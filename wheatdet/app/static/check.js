import { get, post } from "./api.js";
import { badge, button, fill, h, many, number, setTrail, toast } from "./dom.js";
import { ordered } from "./list.js";
import { preload, Viewer } from "./viewer.js";

/** The order of the list that the user came from. @param {string} id @param {string} key @returns {Promise<{keys: string[], plots: string[]}>} */
async function orderOf(id, key) {
  const saved = JSON.parse(sessionStorage.order ?? "{}");
  if (saved.id === id && saved.keys.includes(key)) return saved;
  /** @type {Overview} */
  const overview = await get(`results/${id}/overview`);
  return { keys: ordered(overview.items).map((item) => item.key), plots: overview.plots };
}

/** @param {HTMLElement} page @param {string} id @param {string} key @param {AbortSignal} left */
export async function checkScreen(page, id, key, left) {
  const [{ keys, plots }, status] = await Promise.all([orderOf(id, key), get(`results/${id}`)]);
  const address = (of = key) => `results/${id}/pictures/${of}`;
  /** @type {View} */
  let view = await get(address());
  left.throwIfAborted();
  const [stage, panel, tools, hint] = [
    h("div", "stage"),
    h("aside", "panel"),
    h("div", "tools"),
    h("p", "hint"),
  ];
  const choices = h(
    "datalist",
    { id: "plots" },
    plots.map((plot) => h("option", { value: plot })),
  );
  fill(page, h("div", "checking", h("div", "picture", tools, stage, hint), panel, choices));
  const viewer = new Viewer(stage, change);
  left.addEventListener("abort", () => viewer.zoomer.destroy());
  // Requests go one after another, so edits keep their order however fast they come.
  let [queue, waiting] = [Promise.resolve(), 0];

  /** @param {() => Promise<View | undefined>} request */
  function enqueue(request) {
    waiting += 1;
    queue = queue
      .then(async () => {
        view = (await request()) ?? view;
      })
      .catch(async (error) => {
        toast(error);
        view = await get(address()).catch(() => view);
      })
      .then(() => {
        waiting -= 1;
        if (!waiting && !left.aborted) show();
      });
  }

  /** @param {Change} values */
  function change(values) {
    const of = viewer.view?.item.key ?? key;
    enqueue(() => post(address(of), { change: { ...values, version: view.version } }));
  }

  /** @param {number} step */
  async function moved(step) {
    const next = keys[keys.indexOf(key) + step];
    if (!next) return void location.assign(`#/results/${id}`);
    const its = await get(address(next));
    key = next;
    history.replaceState(null, "", `#/results/${id}/${key}`);
    return its;
  }

  /** @param {keyof Viewer["modes"]} mode */
  function toggle(mode) {
    viewer.modes[mode] = !viewer.modes[mode];
    showTools();
    viewer.draw();
  }

  /** @param {Point[] | null} corners */
  function place(corners) {
    viewer.placed = corners;
    showTools();
    viewer.draw();
  }

  /** @type {Record<string, () => unknown>} */
  const actions = {
    n: () => enqueue(() => moved(1)),
    p: () => enqueue(() => moved(-1)),
    c: () =>
      enqueue(async () => {
        if (!view.item.checked && !view.problem)
          await post(address(), { change: { action: "check", version: view.version } });
        return moved(1);
      }),
    z: () => change({ action: "undo" }),
    h: () => toggle("hidden"),
    f: () => toggle("faint"),
    b: () => toggle("adjusting"),
    "+": () => viewer.zoomer.viewport.zoomBy(1.6).applyConstraints(),
    "-": () => viewer.zoomer.viewport.zoomBy(1 / 1.6).applyConstraints(),
    0: () => viewer.zoomer.viewport.goHome(),
    escape: () => place(null),
  };
  Object.assign(actions, { arrowright: actions.n, arrowleft: actions.p, "=": actions["+"] });

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const name = event.key.toLowerCase();
    const withControl = event.altKey || ((event.ctrlKey || event.metaKey) && name !== "z");
    if (event.target instanceof HTMLInputElement || withControl || !actions[name]) return;
    event.preventDefault();
    // A key that is held down must not mark unseen pictures as checked.
    if (name !== "c" || !(event.repeat || view.item.key !== viewer.view?.item.key)) actions[name]();
  }

  /** @param {string} label @param {string} name of its key */
  const keyed = (label, name, className = "") =>
    button([label, h("kbd", "", name.toUpperCase())], actions[name], className);

  function showTools() {
    const { faint, hidden, adjusting } = viewer.modes;
    /** @param {HTMLButtonElement} element @param {boolean} on */
    const pressed = (element, on) => Object.assign(element, { ariaPressed: String(on) });
    fill(
      tools,
      Object.assign(keyed("Undo", "z"), { disabled: !view.can_undo }),
      pressed(keyed("Faint candidates", "f"), faint),
      pressed(keyed("Adjust boxes", "b"), adjusting),
      pressed(keyed("Hide marks", "h"), hidden),
      view.has_quadrat &&
        pressed(
          button("Place the frame", () => place(viewer.placed ? null : [])),
          viewer.placed !== null,
        ),
      h("span", "grow"),
      [
        ["−", "-"],
        ["+", "+"],
        ["Fit", "0"],
      ].map(([label, name]) => button(label, actions[name])),
    );
    hint.classList.toggle("problem", Boolean(view.problem));
    hint.textContent =
      view.problem ??
      (viewer.placed && "Click the frame’s four inner corners. Escape cancels.") ??
      ((hidden && "The marks are hidden, and clicks change nothing.") ||
        (adjusting && "Drag a box to move it, or its corner to resize it.") ||
        "Click a box to remove it, or a missed head to add it. Shift-click adds on top of a box. Scroll to zoom.");
  }

  function show() {
    const place = keys.indexOf(key);
    if (view.item.key !== viewer.view?.item.key && keys[place + 1]) {
      const next = address(keys[place + 1]);
      get(next).then((its) => its.problem || preload(`/api/${next}`, its), console.warn);
    }
    if (!viewer.drag) viewer.show(`/api/${address()}`, structuredClone(view));
    setTrail(
      h("a", { href: `#/results/${id}` }, status.name),
      h("span", "", `${number(place + 1)} of ${number(keys.length)}`),
    );
    showTools();
    const steps = h("div", "actions", keyed("Previous", "p", "grow"), keyed("Next", "n", "grow"));
    fill(
      panel,
      about(view, plots.length > 0, change),
      h("div", "stack", !view.problem && keyed("Checked, go on", "c", "primary large"), steps),
      legend(view),
    );
  }

  addEventListener("keydown", onKey, { signal: left });
  addEventListener("focus", () => enqueue(() => get(address())), { signal: left }); // another tab may have edited it
  show();
}

/** @param {View} view @param {boolean} hasLayout @param {(change: Change) => void} change */
function about({ item, plot, totals }, hasLayout, change) {
  const target = h("input", { value: item.plot, ariaLabel: "Plot", placeholder: "No plot" });
  target.setAttribute("list", "plots");
  target.onchange = () => change({ action: "plot", plot: target.value.trim() });
  const leftOut = item.status === "excluded";
  /** @param {Pick<Figures, "density" | "heads">} of */
  const sum = (of) =>
    of.density === null ? many(of.heads ?? 0, "head") : `${number(of.density)} per m²`;
  return h(
    "div",
    "stack",
    h("h2", { title: item.name }, item.name.split("/").pop()),
    h(
      "div",
      "actions",
      badge(item),
      item.checked && item.status !== "ok" && h("span", "badge checked", "✓ Checked"),
      h("span", "quiet", item.date),
    ),
    item.note &&
      h("p", "warning", `${item.note[0].toUpperCase()}${item.note.slice(1)}.`.replace("..", ".")),
    h(
      "div",
      "figures",
      h(
        "div",
        "",
        h("b", { id: "heads" }, number(item.heads)),
        `heads; model ${number(item.model_heads)}`,
      ),
      h("div", "", h("b", { id: "density" }, number(item.density)), "per m²"),
    ),
    hasLayout && h("label", "field", "Plot", target),
    h(
      "small",
      "",
      plot &&
        `Its plot${plot.genotype ? ` (${plot.genotype})` : ""}: ${sum(plot)} in ${many(plot.photos, "photo")}. `,
      `Whole count: ${sum(totals)}.`,
    ),
    h(
      "div",
      "actions",
      button(
        leftOut ? "Take it back in" : "Leave it out",
        () => change({ action: leftOut ? "include" : "exclude" }),
        "link",
      ),
      item.checked && button("Not checked after all", () => change({ action: "uncheck" }), "link"),
    ),
  );
}

/** @param {View} view */
function legend(view) {
  const kinds = [
    ["model", "Found by the model"],
    ["hand", "Added by you"],
    ["faint", "Faint candidate: click to accept"],
  ];
  if (view.has_quadrat)
    kinds.push(
      ["outside", "Outside the frame: not counted"],
      ["frame", "The frame: drag its corners"],
    );
  return h(
    "div",
    "keys",
    kinds.map(([kind, words]) =>
      h("small", "", h("span", `swatch ${kind}`, kind === "hand" && "+"), words),
    ),
    h("small", "", "Every edit is saved at once."),
  );
}
