// Fetching a replay's moments, each with the site's plan as it was then.
/** @import { Schema } from "types/api" */
import { get } from "../shared/api.js";
import { iso } from "../shared/words.js";

/** Moments with the same `settingsFrom` share a plan. @typedef {{ atS: number, zone?: string[], settingsFrom?: string }} Key */
/** @typedef {{ plan: Schema["SitePlan"], planAt: string }} Plan `planAt` is a time when it held. */
/** @typedef {Schema["Moment"] & Plan} Moment */

/**
 * The hub works through every request that it is sent, wanted or not, and a dragged slider makes
 * dozens a second. So one is sent at a time, and those overtaken meanwhile are never sent.
 */
export class MomentLoader {
  /** @type {Promise<unknown>} */
  #last = Promise.resolve();
  /** @type {Map<string | undefined, Plan>} */
  #plans = new Map();
  /** @type {{ key: string, moment: Moment } | undefined} */
  #ahead;

  /** @param {Key} key */
  has = (key) => this.#ahead?.key === JSON.stringify(key);

  /** @param {Key} key @param {AbortSignal} [signal] @returns {Promise<Moment>} */
  load(key, signal) {
    if (this.#ahead && this.has(key)) return Promise.resolve(this.#ahead.moment);
    const moment = this.#last.then(() => {
      signal?.throwIfAborted();
      return this.#fetch(key);
    });
    this.#last = moment.catch(() => {});
    return moment;
  }

  /** Makes the next `load` of this key immediate. If it fails, that `load` asks again. @param {Key} key */
  async fetchAhead(key) {
    this.#ahead = await this.load(key).then(
      (moment) => ({ key: JSON.stringify(key), moment }),
      () => undefined,
    );
  }

  /** @param {Key} key */
  async #fetch({ atS, zone, settingsFrom }) {
    const at = iso(atS);
    const plan = this.#plans.get(settingsFrom) ?? {
      plan: await get("history/site", { at, brief: true }),
      planAt: at,
    };
    this.#plans.set(settingsFrom, plan);
    return { ...(await get("history/moment", { at, zone })), ...plan };
  }
}
