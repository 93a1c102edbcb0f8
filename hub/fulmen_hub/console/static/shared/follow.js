// Following the hub's status. Silence is never safe.
import { address, Refusal, request, sleep } from "./api.js";
import { loadSite, site } from "./site.js";
import { seconds } from "./words.js";

/**
 * @import { Schema } from "types/api"
 * @typedef {Schema["ZoneStatus"]["level"]} Level
 * @typedef {Pick<Schema["Reason"], "text"> & Partial<Schema["Reason"]>} Reason
 * @typedef {Partial<Omit<Schema["ZoneStatus"], "reasons">> & {
 *   zone: string, level: Level, reasons: Reason[], lost?: boolean, brief?: boolean
 * }} Zone A zone as it is drawn. Without the hub, little of it is known. A `brief` one has its
 *   level, but no reasons, countdown or forecasts.
 * @typedef {Pick<Schema["LevelNews"], "time" | "step" | "faults" | "troubled"> & {
 *   zones: Zone[], timeS: number, lost: string | null
 * }} Status `lost` says why the page has no contact with the hub. `time` is empty if it never had.
 */

const RANKS = ["clear", "unknown", "watch", "warning"];
const TIMEOUT_MS = 5000;
const RETRY_MS = 500;
const CHECK_MS = 250;
// On a large site some level is always changing, and each page would ask without a pause.
const LEAST_APART_MS = 150;

/** @type {string[]} */
let wanted = [];

/** From the next status on, these zones are not brief. @param {string[]} names */
export function wantInFull(names) {
  wanted = names.toSorted();
}

/** @param {string | undefined} level */
export const rank = (level) => RANKS.indexOf(level ?? "");

/** A watch that may never hear of the lightning that would make it a warning. @param {Zone} zone */
export const isBlindWatch = (zone) => zone.level === "watch" && zone.covered === false;

/** The level's rank, and more for a watch in which work must stop. @param {Zone} zone */
export const severity = (zone) =>
  rank(zone.level) +
  (isBlindWatch(zone) ? 0.5 : 0) +
  (zone.level === "watch" && zone.sheltering ? 0.25 : 0);

/** @template {Zone} Z @param {Z[]} zones @returns {Z[]} */
export const worstFirst = (zones) =>
  zones
    .map((zone) => (RANKS.includes(zone.level) ? zone : { ...zone, level: "unknown" }))
    .sort((a, b) => severity(b) - severity(a));

/** What stays the same when a zone is renamed. @param {Zone} zone */
export const idOf = (zone) => zone.id ?? zone.zone;

/**
 * When the hub is lost, a watch or warning stays on the page. Any other level becomes unknown.
 * @param {Zone} zone @returns {Zone}
 */
function withoutContact({ zone, id, title, group, former_names, level, sheltering }) {
  const kept = rank(level) > rank("unknown") ? level : "unknown";
  const reasons = [{ text: "No contact with the hub" }];
  return {
    zone,
    id,
    title,
    group,
    former_names,
    level: kept,
    sheltering,
    covered: false,
    lost: true,
    reasons,
  };
}

/** @param {number} forMs @param {number} steadyMs @param {number} wallMs */
function lasting(forMs, steadyMs = performance.now(), wallMs = Date.now()) {
  // The steady clock stands still while a laptop sleeps, and the wall clock can be set back.
  return () => Math.max(performance.now() - steadyMs, Date.now() - wallMs) > forMs;
}

/**
 * Calls `show` at each status, and once when it runs out. A status's lifetime counts from the
 * request, so an answer that was delayed expires sooner. After a change of settings, statuses go on
 * being shown while `site` is loaded again, and `siteChanged` is called when it has been.
 * @param {(status: Status) => void} show
 */
export function follow(show, siteChanged = () => {}) {
  /** @type {Status} */
  let last = {
    zones: site.zones.map(({ name, group }) => ({
      zone: name,
      group,
      level: "unknown",
      reasons: [],
    })),
    faults: {},
    troubled: 0,
    step: "",
    time: "",
    timeS: Date.now() / 1000,
    lost: null,
  };
  let expired = lasting(TIMEOUT_MS);
  let [lost, loading] = [false, false];
  /** Every zone as of `cursor`. @type {Map<string, Zone>} */
  let levels = new Map();
  let [cursor, inFull] = ["", ""];

  /** @param {string} why */
  function lose(why) {
    if (lost) return;
    lost = true;
    show({ ...last, zones: worstFirst(last.zones.map(withoutContact)), lost: why });
  }

  async function takeInSite() {
    loading = true;
    await loadSite();
    loading = false;
    siteChanged();
  }

  async function ask() {
    const asked = [performance.now(), Date.now()];
    try {
      // Cards that lack their reasons do not wait for the hub's next step.
      const after = inFull === String(wanted) ? last.step : "";
      inFull = String(wanted);
      const path = address("levels", { after, known: cursor, zone: wanted });
      const response = await request(path, { timeoutMs: TIMEOUT_MS });
      /** @type {Schema["LevelNews"]} */
      const news = await response.json();
      if (response.headers.get("Fulmen-Site") !== site.edition && !loading) takeInSite();
      if (news.whole) levels = new Map();
      for (const one of news.levels) levels.set(one.zone, { ...one, reasons: [], brief: true });
      cursor = news.cursor;
      const details = new Map(news.details.map((one) => [one.zone, one]));
      const zones = worstFirst([...levels].map(([name, one]) => details.get(name) ?? one));
      const { time, step, faults, troubled } = news;
      last = { time, step, faults, troubled, zones, timeS: seconds(time), lost: null };
      return lasting(1000 * Number(response.headers.get("Fulmen-Valid-For")), ...asked);
    } catch (error) {
      if (error instanceof Refusal) lose(error.message);
      await sleep(RETRY_MS);
    }
  }

  async function renew() {
    const stale = await ask();
    if (!stale || stale()) return;
    lost = false;
    show(last);
    // Only now, so that a page which fails to draw a status says that it has none.
    expired = stale;
  }

  const check = () => expired() && lose("the hub does not answer");
  setInterval(check, CHECK_MS);
  document.addEventListener("visibilitychange", check);
  (async () => {
    for (;;) {
      const pause = last.zones.some((zone) => zone.brief) && sleep(LEAST_APART_MS);
      await renew().catch(reportError);
      await pause;
    }
  })();
}
