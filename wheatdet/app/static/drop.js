import { post, upload } from "./api.js";
import { h, many, toast } from "./dom.js";

/**
 * Dropped files are copied into wheatdet's own folder.
 * @param {string} invitation
 * @param {(found: {photos: string[], layouts: string[]}) => unknown} done
 */
export function dropZone(invitation, done) {
  const words = h("span", "", invitation);
  const picker = h("input", { type: "file", multiple: true, hidden: true });
  const zone = h("label", "drop", words, picker);

  /** @param {[string, File][]} files */
  async function take(files) {
    if (!files.length) return;
    const { batch, loose } = await post("batch");
    for (const [index, [name, file]] of files.entries()) {
      words.textContent = `Copying ${index + 1} of ${files.length}…`;
      await upload(name.includes("/") ? `${batch}/${name}` : `${batch}/${loose}/${name}`, file);
    }
    await done(await post("dropped", { name: batch }));
    words.textContent = `Copied ${many(files.length, "file")}. You can drop more.`;
    picker.value = ""; // or the same file, mended, could not be picked again
  }

  /** @param {unknown} error */
  function failed(error) {
    words.textContent = "The files were not all copied. Drop them again.";
    toast(error);
  }

  picker.onchange = () =>
    take([...(picker.files ?? [])].map((file) => [file.name, file])).catch(failed);
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = (event) => {
    zone.classList.remove("over");
    const entries = [...(event.dataTransfer?.items ?? [])].map((item) => item.webkitGetAsEntry());
    Promise.all(entries.map(filesIn))
      .then((found) => take(found.flat()))
      .catch(failed);
  };
  return zone;
}

/** @type {(entry: FileSystemEntry | null) => Promise<[string, File][]>} */
async function filesIn(entry) {
  if (!entry || entry.name.startsWith(".")) return [];
  if (entry.isFile) {
    /** @type {File} */
    const file = await new Promise((ok, fail) =>
      /** @type {FileSystemFileEntry} */ (entry).file(ok, fail),
    );
    return [[entry.fullPath.slice(1), file]];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const found = [];
  for (;;) {
    // A folder is given a hundred entries at a time.
    /** @type {FileSystemEntry[]} */
    const some = await new Promise((ok, fail) => reader.readEntries(ok, fail));
    if (!some.length) return found;
    found.push(...(await Promise.all(some.map(filesIn))).flat());
  }
}
