// Following the hub. Silence is never safe.
/**
 * @import { Schema } from "types/api"
 * @typedef {{ board?: Schema["Board"], contact: "live" | "checking" | "lost" }} Status
 * `board` is the last that came, and is true only while `contact` is "live".
 */

const TIMEOUT_MS = 9000;
const FIRST_ANSWER_MS = 5000;
const RETRY_MS = 2000;
const CHECK_MS = 250;

/** Returns a function that gives the ms since now. */
export function stopwatch() {
  const [steadyMs, wallMs] = [performance.now(), Date.now()];
  // The steady clock stands still while a phone sleeps, and the wall clock can be set back.
  return () => Math.max(performance.now() - steadyMs, Date.now() - wallMs);
}

/** Pages that were opened together do not ask together. @param {number} aboutMs */
const pause = (aboutMs) =>
  new Promise((resolve) => setTimeout(resolve, aboutMs * (0.5 + Math.random() / 2)));

/**
 * Calls `show` at each answer and when one runs out. An answer's lifetime counts from the request,
 * so one that was held up expires sooner. Returns a function that narrows what is asked for.
 * @param {(status: Status) => void} show
 */
export function follow(show) {
  /** @type {Status} */
  let status = { contact: "checking" };
  let expired = () => false;
  let asking = new AbortController();
  const query = new URLSearchParams(
    [...new URLSearchParams(location.search)].filter(([name]) => ["zone", "group"].includes(name)),
  );

  /** @param {Partial<Status>} change */
  function tell(change) {
    status = { ...status, ...change };
    show(status);
  }

  /** Returns the edition to wait past. @param {string} after @param {AbortSignal} signal */
  async function ask(after, signal) {
    const [age, asked] = [stopwatch(), Math.random().toString(36).slice(2)];
    const limit = new AbortController();
    const abort = () => limit.abort();
    const timer = setTimeout(abort, TIMEOUT_MS);
    signal.addEventListener("abort", abort);
    try {
      const url = new URL(`status?after=${after}&asked=${asked}&${query}`, import.meta.url);
      const {
        ok,
        status: code,
        headers,
        body,
      } = await fetch(url, { cache: "no-store", signal: limit.signal });
      if (!ok) tell({ contact: "lost", ...(code === 404 && { board: undefined }) });
      if (!ok || headers.get("Fulmen-Asked") !== asked)
        throw new Error("no answer to this request");
      const board = await new Response(body).json();
      const validMs = 1000 * Number(headers.get("Fulmen-Valid-For"));
      if (signal.aborted || !(age() < validMs)) throw new Error("the answer came too late");
      tell({ board, contact: "live" });
      // Only now, so that a page which fails to draw an answer says that it has none.
      expired = () => age() >= validMs;
      const pauseS = Number(headers.get("Fulmen-Pause"));
      if (pauseS) await pause(1000 * pauseS);
      return headers.get("Fulmen-Edition") ?? "";
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", abort);
    }
  }

  /**
   * A page that is put away drops its levels first. Whatever the phone shows of it later, from its
   * list of apps or the back button, was then never clear. It asks for nothing meanwhile.
   * @param {boolean} inSight
   */
  function begin(inSight) {
    const age = stopwatch();
    expired = () => inSight && age() > FIRST_ANSWER_MS;
    asking.abort();
    tell({ contact: "checking" });
    if (inSight) keepAsking();
  }

  async function keepAsking() {
    asking.abort();
    asking = new AbortController();
    const { signal } = asking;
    let after = "";
    while (!signal.aborted)
      after = await ask(after, signal).catch(() => pause(RETRY_MS).then(() => ""));
  }

  const resume = () => begin(!document.hidden);
  document.addEventListener("visibilitychange", resume);
  document.addEventListener("freeze", () => begin(false));
  document.addEventListener("resume", resume);
  addEventListener("pagehide", () => begin(false));
  addEventListener("pageshow", ({ persisted }) => persisted && resume());
  setInterval(() => expired() && status.contact !== "lost" && tell({ contact: "lost" }), CHECK_MS);
  resume();
  /** @param {string} search @param {number} start */
  return (search, start) => {
    query.set("search", search);
    query.set("start", `${start}`);
    if (!document.hidden) keepAsking();
  };
}
