// How a view gets data. What it draws is always the wanted key's data, or loading, or that key's
// error, so old data cannot stand under a new heading.
import { causeOf } from "./api.js";
import { h } from "./dom.js";
import { sentence } from "./words.js";

/**
 * @template K, D
 * @typedef {{ key: K } & (
 *   | { state: "loading" }
 *   | { state: "ready", data: D }
 *   | { state: "failed", problem: string }
 * )} Loaded
 */

/**
 * Follows one key at a time, such as a station, a minute or a period. Keys are compared as JSON.
 * @template K, D
 */
export class Keyed {
  /** @type {Loaded<K, D> | undefined} */
  #shown;
  #request = new AbortController();
  #timer = 0;
  #options;

  /**
   * `load` is given the data last shown for the same key, if any, so it can fetch only what is new.
   * `draw` takes its heading from `key` too. `everyMs` loads the key again that long after each
   * answer or failure. Nothing is loaded or drawn once `signal` has aborted.
   * @param {{
   *   load: (key: K, given: { signal: AbortSignal, before?: D }) => Promise<D>,
   *   draw: (shown: Loaded<K, D>) => void,
   *   signal: AbortSignal,
   *   everyMs?: number,
   * }} options
   */
  constructor(options) {
    this.#options = options;
    options.signal.addEventListener("abort", () => this.#cancel());
  }

  /** What was last drawn. */
  get shown() {
    return this.#shown;
  }

  /** A new key draws "loading" before this returns. @param {K} key */
  want(key) {
    if (this.#shown && JSON.stringify(key) === JSON.stringify(this.#shown.key)) return;
    this.#show({ key, state: "loading" });
    this.refresh();
  }

  /** Loads the same key again. Its data stays until the answer comes, and goes if that fails. */
  async refresh() {
    const { load, everyMs, signal: open } = this.#options;
    if (!this.#shown || open.aborted) return;
    this.#cancel();
    this.#request = new AbortController();
    const [{ signal }, { key }] = [this.#request, this.#shown];
    const before = this.#shown.state === "ready" ? this.#shown.data : undefined;
    /** @type {Loaded<K, D>} */
    let loaded;
    try {
      loaded = { key, state: "ready", data: await load(key, { signal, before }) };
    } catch (error) {
      loaded = { key, state: "failed", problem: causeOf(error) };
    }
    if (signal.aborted) return;
    if (everyMs) this.#timer = setTimeout(() => this.refresh(), everyMs);
    this.#show(loaded);
  }

  #cancel() {
    this.#request.abort();
    clearTimeout(this.#timer);
  }

  /** @param {Loaded<K, D>} loaded */
  #show(loaded) {
    this.#shown = loaded;
    if (!this.#options.signal.aborted) this.#options.draw(loaded);
  }
}

/** @template K, D @param {Loaded<K, D> | undefined} shown */
export const dataOf = (shown) => (shown?.state === "ready" ? shown.data : undefined);

/**
 * What `ready` makes of the data, or else a line that says "Loading" or what went wrong.
 * @template K, D, T
 * @param {Loaded<K, D>} shown @param {(data: D) => T} ready
 */
export function whenReady(shown, ready) {
  if (shown.state === "ready") return ready(shown.data);
  return shown.state === "loading"
    ? h("p", { class: "aside", "aria-busy": "true" }, "Loading…")
    : h("p", { class: "problem", role: "alert" }, sentence(shown.problem));
}
