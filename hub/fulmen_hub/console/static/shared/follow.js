// @ts-nocheck
// Following the hub's status. Silence is never safe.
import { Refusal, request, sleep } from "./api.js";
import { site } from "./site.js";
import { seconds } from "./words.js";

/**
 * @import { Schema } from "types/api"
 * @typedef {Schema["ZoneStatus"]["level"]} Level
 * @typedef {Pick<Schema["Reason"], "text"> & Partial<Schema["Reason"]>} Reason
 * @typedef {Partial<Omit<Schema["ZoneStatus"], "reasons">> & {
 *   zone: string, level: Level, reasons: Reason[], lost?: boolean
 * }} Zone A zone as it is drawn. Without the hub, little of it is known.
 * @typedef {Omit<Schema["SiteStatus"], "zones"> & {
 *   zones: Zone[], timeS: number, lost: string | null
 * }} Status `lost` says why the page has no contact with the hub.
 */

const RANKS = ["clear", "unknown", "watch", "warning"];
const TIMEOUT_MS = 5000;
const RETRY_MS = 500;
const CHECK_MS = 250;

export const rank = (level) => RANKS.indexOf(level);

export const worstFirst = (zones) =>
  zones
    .map((zone) => (RANKS.includes(zone.level) ? zone : { ...zone, level: "unknown" }))
    .sort((a, b) => rank(b.level) - rank(a.level));

/** When the hub is lost, a watch or warning stays on the page. Any other level becomes unknown. */
function withoutContact(name, last) {
  const level = rank(last?.level) > rank("unknown") ? last.level : "unknown";
  return { zone: name, level, lost: true, reasons: [], forecasts: [] };
}

/**
 * Calls `show({zones, timeS, faults, troubled, lost})` at each status, and once when it runs out.
 * A status's lifetime counts from the request, so an answer that was delayed expires sooner.
 */
export function follow(show) {
  let last = { zones: [], faults: {}, troubled: [] };
  let expired = () => false;
  let lost = null;
  let edition = null;

  function lose(why) {
    if (lost) return;
    lost = why;
    const zones = site.zones.map(({ name }) =>
      withoutContact(
        name,
        last.zones.find((z) => z.zone === name),
      ),
    );
    show({ ...last, zones: worstFirst(zones), lost });
  }

  function lasting(forMs, steadyMs, wallMs) {
    // The steady clock stands still while a laptop sleeps, and the wall clock can be set back.
    return () => Math.max(performance.now() - steadyMs, Date.now() - wallMs) > forMs;
  }

  async function ask() {
    const asked = [performance.now(), Date.now()];
    const response = await request(`status?after=${last.step ?? ""}`, { timeoutMs: TIMEOUT_MS });
    const status = await response.json();
    edition ??= response.headers.get("Fulmen-Site");
    if (edition !== response.headers.get("Fulmen-Site")) location.reload();
    const stale = lasting(1000 * response.headers.get("Fulmen-Valid-For"), ...asked);
    last = { ...status, zones: worstFirst(status.zones), timeS: seconds(status.time) };
    if (stale()) return;
    lost = null;
    show(last);
    expired = stale;
  }

  expired = lasting(TIMEOUT_MS, performance.now(), Date.now());
  const check = () => expired() && lose("the hub does not answer");
  setInterval(check, CHECK_MS);
  document.addEventListener("visibilitychange", check);
  (async () => {
    for (;;) {
      try {
        await ask();
      } catch (error) {
        if (error instanceof Refusal) lose(error.message);
        await sleep(RETRY_MS);
      }
    }
  })();
}
