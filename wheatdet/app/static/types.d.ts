/// <reference types="openseadragon" />

type Box = [number, number, number, number];
type Point = [number, number];
type Form = Record<string, string>;

interface Figures {
  heads: number | null;
  model_heads: number | null;
  density: number | null;
  status: "ok" | "review" | "failed" | "excluded";
  note: string;
  checked: boolean;
}

/** A photo, or a mosaic's plot. */
interface Item extends Figures {
  key: string;
  name: string;
  plot: string;
  date: string;
}

interface Totals {
  heads: number;
  model_heads: number;
  density: number | null;
  checked: number;
  bias: [share: number, low: number, high: number] | null;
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
  warning: string;
  notes: string[];
  totals: Totals;
  downloads: string[];
  table_notes: string[];
  fine_tune_from: number;
  can_fine_tune: boolean;
}

interface View {
  item: Item;
  plot: (Figures & { photos: number; genotype: string | null }) | null;
  totals: Totals;
  version: number;
  can_undo: boolean;
  has_quadrat: boolean;
  /** Why there is no picture. The rest is then absent. */
  problem?: string;
  size: Point;
  heads: Box[];
  by_hand: boolean[];
  faint: Box[];
  side: number;
  frame: Point[] | null;
  outline: Point[] | null;
}

interface Change {
  action: string;
  box?: Box;
  to?: number[];
  plot?: string;
}

interface Lesson {
  method: string;
  model: string;
  photos: number;
  error_before: number;
  error_after: number;
  bias_before: number;
  bias_after: number;
  better: boolean;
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
  job: Job | null;
  time?: string;
}

interface Preview {
  pictures: {
    name: string;
    url?: string;
    heads?: number;
    density?: number | null;
    note?: string;
  }[];
  total: number;
  seconds: number | null;
  notes: string[];
  matches: {
    matched: number;
    unmatched: number;
    by_tags: boolean;
    plots: number;
    plots_with_photos: number;
    dates: [string, number][];
    examples: string[][];
  } | null;
}

interface Folder {
  path: string;
  above: string[][];
  places: string[][];
  folders: [name: string, path: string, isCount: boolean][];
  files: string[][];
  pictures: number;
}
