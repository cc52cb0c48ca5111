// What was decided about a layout, to be changed before anything rests on it.
import { fill, h, many, number, toast } from "./dom.js";

/** @typedef {import("./form.js").FormState} FormState */

const LISTED = 100;
const NO_COLUMN = "-";

/** @param {Decisions} layout @param {FormState} form @param {boolean} withRoles @param {boolean} movable */
export function decisions(layout, form, withRoles, movable) {
  if (!(withRoles || layout.photos.length)) return null;
  return [
    h("h3", "", "Photos and plots"),
    withRoles &&
      h(
        "div",
        "actions roles",
        (layout.kind === "list" || layout.kind === "export") &&
          role("plot_id", "Plot", layout, form),
        role("site_column", "Site", layout, form),
        role("genotype_column", "Genotype", layout, form),
      ),
    layout.by_tags
      ? h(
          "p",
          "",
          "The photos show tags with their plots’ ids. They are all read during the count.",
        )
      : layout.photos.length > 0 && photoTable(layout, form, movable),
  ];
}

/** @param {"plot_id" | "site_column" | "genotype_column"} name @param {string} label @param {Decisions} layout @param {FormState} form */
function role(name, label, layout, form) {
  const titles = new Set([...layout.columns, layout[name]].filter(Boolean));
  const menu = h(
    "select",
    { ariaLabel: `${label} column` },
    name !== "plot_id" && h("option", { value: NO_COLUMN }, "none"),
    [...titles].map((value) => h("option", { value }, value)),
  );
  menu.value = layout[name] || NO_COLUMN;
  menu.onchange = () => {
    form.set({ [name]: menu.value });
    form.preview();
  };
  return h("label", "", `${label} column `, menu);
}

/** Those without a plot come first. @param {Decisions} layout @param {FormState} form @param {boolean} movable */
function photoTable(layout, form, movable) {
  const names = new Set(layout.photos.map(([name]) => name));
  const moves = Object.fromEntries(
    Object.entries(form.values.moves ?? {}).filter(([name]) => names.has(name)),
  );
  form.values.moves = moves;
  const photos = layout.photos.toSorted((a, b) => Number(Boolean(a[1])) - Number(Boolean(b[1])));
  const search = h("input", {
    type: "search",
    placeholder: "Find a photo or plot",
    ariaLabel: "Find",
  });
  const [tally, rows] = [h("p", "grow"), h("div", "matches")];

  function count() {
    const plots = photos.map(([name, plot]) => moves[name] ?? plot).filter(Boolean);
    const without = photos.length - plots.length;
    fill(
      tally,
      `${many(plots.length, "photo")} matched ${number(new Set(plots).size)} of ${many(layout.plots.length, "plot")}.`,
      without > 0 && h("span", "doubt", `${many(without, "photo")} without a plot.`),
    );
  }

  /** @param {Decisions["photos"][0]} photo */
  function row([name, plot, date, why]) {
    const by = h("td", "", name in moves ? "you" : why);
    const input = h("input", {
      value: moves[name] ?? plot,
      placeholder: "No plot",
      ariaLabel: `Plot of ${name}`,
    });
    input.size = Math.min(Math.max(plot.length + 4, 16), 50);
    input.setAttribute("list", "plots");
    input.onchange = () => {
      const typed = input.value.trim();
      if (typed && !layout.plots.includes(typed)) {
        input.value = moves[name] ?? plot;
        return toast(`The layout has no plot ${typed}.`);
      }
      if (typed === plot) delete moves[name];
      else moves[name] = typed;
      fill(by, name in moves ? "you" : why);
      count();
    };
    return h(
      "tr",
      "",
      h("td", "", name),
      h("td", "", movable ? input : plot || h("i", "doubt", "no plot")),
      h("td", "", date),
      by,
    );
  }

  function list() {
    const wanted = search.value.toLowerCase();
    const found = photos.filter(([name, plot]) => `${name} ${plot}`.toLowerCase().includes(wanted));
    const titles = ["Photo", "Plot", "Date", "Matched by"].map((title) => h("th", "", title));
    fill(
      rows,
      h("table", "", h("tr", "", titles), found.slice(0, LISTED).map(row)),
      found.length > LISTED &&
        h("p", "quiet", `And ${number(found.length - LISTED)} more. Search to see them.`),
    );
  }

  search.oninput = list;
  count();
  list();
  const choices = h(
    "datalist",
    { id: "plots" },
    layout.plots.map((value) => h("option", { value })),
  );
  return [h("div", "heading", tally, search), rows, choices];
}
