export class Refusal extends Error {
  /** @param {string} message @param {string} field of the form, that caused it */
  constructor(message, field = "") {
    super(message);
    this.field = field;
  }
}

/** @param {string} path @param {RequestInit} options */
async function request(path, options) {
  const response = await fetch(`/api/${path}`, options).catch(() => {
    throw new Refusal(
      "wheatdet is not running, so this was not saved. Start it again: all that you did before is kept.",
    );
  });
  const isJson = response.headers.get("content-type")?.includes("json");
  const answer = isJson ? await response.json() : { error: await response.text() };
  if (!response.ok) throw new Refusal(answer.error, answer.field ?? "");
  return answer;
}

/** @param {string} path */
export function get(path) {
  return request(path, {});
}

/** @param {string} path @param {object} values */
export function post(path, values = {}) {
  // With keepalive, an edit is saved even if the tab closes at once. It is only for short bodies.
  const body = JSON.stringify(values);
  return request(path, { method: "POST", body, keepalive: body.length < 10_000 });
}

/** @param {string} name @param {File} file */
export function upload(name, file) {
  return request(`upload?name=${encodeURIComponent(name)}`, { method: "PUT", body: file });
}

const windows = new BroadcastChannel("edits");

/** Tell the other windows that something was saved. @template Answer @param {Answer} answer */
export function announce(answer) {
  windows.postMessage(null);
  return answer;
}

/** Another browser cannot announce, so coming back counts too. @param {() => void} action @param {AbortSignal} signal */
export function whenChangedElsewhere(action, signal) {
  windows.addEventListener("message", action, { signal });
  addEventListener("focus", action, { signal });
}

/**
 * Follow a job to its end.
 * @param {string} id
 * @param {(job: Job) => void} show
 * @param {AbortSignal} left the screen
 * @returns {Promise<Status>}
 */
export async function follow(id, show, left) {
  for (;;) {
    /** @type {Status} */
    const status = await get(`results/${id}`);
    left.throwIfAborted();
    if (status.job?.state !== "running") return status;
    show(status.job);
    await new Promise((resolve) => setTimeout(resolve, 400));
  }
}
