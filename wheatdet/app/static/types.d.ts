/// <reference types="openseadragon" />

type Box = [number, number, number, number];
type Point = [number, number];

/** The fields of a form that hold text. */
type Field =
  | "out"
  | "date"
  | "model"
  | "scale"
  | "quadrat_m"
  | "height_m"
  | "area_m2"
  | "gsd_mm"
  | "plots"
  | "plots_sheet"
  | "plot_id"
  | "site_column"
  | "genotype_column"
  | "name_pattern"
  | "encoding"
  | "plots_layer"
  | "inset_m";

interface Form extends Partial<Record<Field, string>> {
  photos?: string[];
  recount?: boolean;
  moves?: Record<string, string>;
}

/** Where the user was in the results, to come back to. */
interface Place {
  map: string | null;
  plot: string | null;
  fromMap: boolean;
  search: string;
  column: string;
  way: number;
  listTop: number;
  pageTop: number;
}

interface Figures {
  heads: number | null;
  model_heads: number | null;
  density: number | null;
  status: "ok" | "review" | "failed" | "excluded";
  note: string;
  checked: boolean;
}

/** A photo, a mosaic's plot, a video or one of its frames. */
interface Item extends Figures {
  key: string;
  name: string;
  plot: string;
  date: string;
  /** The keys of a video's. */
  frames?: string[];
}

interface Walk {
  url: string;
  size: Point;
  parts: { item: Item; outlines: Point[][] }[];
}

interface Totals {
  heads: number;
  model_heads: number;
  density: number | null;
  checked: number;
}

type Patch = [
  label: string,
  outline: number[],
  value: number | null,
  status: string,
  note: string,
  key: string | null,
];

interface Overview {
  items: Item[];
  maps: { title: string; plots: Patch[] }[];
  unit: string;
  plots: string[];
  empty_plots: string[];
  is_grid: boolean;
  stamp: string;
  notes: string[];
  totals: Totals;
  downloads: string[];
  table_error: string | null;
  notices: Notices;
  learning: Learning;
}

interface Notices {
  stopped: boolean;
  layout_changed: boolean;
  layout_gone: string;
  photos_gone: string;
  rescaled: number;
  unfamiliar: boolean;
  beside: Record<string, string>;
}

interface Learning {
  model: string;
  /** The page does not know all that this model learnt from. */
  foreign: boolean;
  /** The checked pictures that make a fair sample. */
  sampled: number;
  held_out: number;
  bias: [share: number, low: number, high: number] | null;
  can_calibrate: boolean;
  lesson: Lesson | null;
}

interface Settings {
  form: Form;
  folders: string[];
  model: string;
  models: string[];
}

interface View {
  item: Item;
  plot: (Figures & { photos: number; genotype: string | null }) | null;
  totals: Totals;
  version: [boxes: number, edits: number];
  history: { undo: number | null; redo: number | null };
  is_photo: boolean;
  is_duplicate: boolean;
  can_confirm: boolean;
  is_lost?: boolean;
  /** The network must look at it again, which begins once the edits pause. */
  awaits_count: boolean;
  area: number | null;
  heads_inside: number | null;
  has_quadrat: boolean;
  can_mark_crop: boolean;
  has_alley: boolean;
  may_overlap: boolean;
  /** That it is a frame of. */
  video: Item | null;
  /** Shared by the pictures of one walk. */
  walk: string | null;
  classes: { name: string; colour: string; heads: number }[];
  /** Why there is no picture. The rest is then absent. */
  problem?: string;
  size: Point;
  heads: Box[];
  by_hand: boolean[];
  /** Empty without classes. */
  class_of: string[];
  faint: Box[];
  side: number;
  frame: Point[] | null;
  outline: Point[] | null;
  crop: Point[][];
  /** What it answers for in its walk. An outline inside another is a hole. */
  part: { outlines: Point[][]; heads: number } | null;
}

interface Change {
  class_name?: string;
  action:
    | "add"
    | "remove"
    | "move"
    | "class"
    | "frame"
    | "crop"
    | "plot"
    | "date"
    | "check"
    | "uncheck"
    | "exclude"
    | "include"
    | "distinct";
  box?: Box;
  to?: number[];
  plot?: string;
  date?: string;
}

interface Lesson {
  /** Empty unless it was better. */
  model: string;
  judged_on: number;
  errors: [before: number, after: number];
  biases: [before: number, after: number];
  in_use: boolean;
}

interface Job {
  kind: string;
  state: "running" | "done" | "failed" | "stopped";
  title?: string;
  done?: number;
  total?: number;
  seconds?: number | null;
  error?: string;
  result?: unknown;
}

interface Status {
  id: string;
  name: string;
  path: string;
  finished: boolean;
  started: boolean;
  stamp: string;
  job: Job | null;
  time?: string;
}

interface Decisions {
  kind: string;
  columns: string[];
  plot_id: string;
  site_column: string;
  genotype_column: string;
  plots: string[];
  by_tags: boolean;
  photos: [name: string, plot: string, date: string, why: string][];
}

type News = Record<
  "new" | "copies" | "undated" | "replacing" | "moved" | "gone" | "again" | "undated_earlier",
  number
>;

interface Preview {
  pictures: {
    name: string;
    url: string;
    heads: number | null;
    density: number | null;
    note: string;
  }[];
  total: number;
  seconds?: number | null;
  notes: string[];
  scale_doubt: string;
  dates: [string, number][];
  layout: Decisions | null;
  news?: News;
  changes?: string[];
  /** Now, and with the new settings. */
  effect?: { heads: number; density: number | null; doubtful: number }[];
}

interface Folder {
  path: string;
  above: string[][];
  places: string[][];
  folders: [name: string, path: string, isCount: boolean][];
  files: string[][];
  pictures: number;
}

interface Visit {
  name: string;
  unit: string;
  verdict: string;
  heritability: number | null;
  ranking: [name: string, plots: number, mean: number, error: number, low: number, high: number][];
}
