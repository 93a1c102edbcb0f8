// The site, and figures in its units and time zone. Times are the hub's, in POSIX seconds.
/** @import { Schema } from "types/api" */
import { insist } from "./api.js";
import { iso, KM_PER_UNIT, seconds } from "./words.js";

export const DAY_S = 86_400;

/** It changes in place when the settings do, so read it when you draw. */
export const site = /** @type {Schema["SitePlan"]} */ ({});
/** Each zone's plan, by name. @type {Map<string, Schema["ZonePlan"]>} */
export const plans = new Map();

/** @type {string | undefined} */
let allowedServer;

export async function loadSite() {
  Object.assign(site, await insist("site", { brief: true }));
  // A page keeps the security policy that it came with, which lets in one server of `tiles`.
  const server = site.tiles ? new URL(site.tiles).origin : "";
  allowedServer ??= server;
  if (server && server !== allowedServer)
    Object.assign(site, { tiles: null, tiles_credit: "Reload this page to see the new map" });
  plans.clear();
  for (const zone of site.zones) plans.set(zone.name, zone);
}
await loadSite();

/** @param {string | null | undefined} name */
export const zoneTitle = (name) => (name ? (plans.get(name)?.title ?? name) : "All zones");
/** @param {number} km */
export const inUnit = (km) => km / KM_PER_UNIT[site.distance_unit];
/** @param {number} km */
export const distance = (km) => `${+inUnit(km).toFixed(1)} ${site.distance_unit}`;

/** @param {Intl.DateTimeFormatOptions} options */
function formatter(options, locale = "en-GB") {
  /** @type {Record<string, Intl.DateTimeFormat>} */
  const formats = {};
  return (/** @type {number} */ timeS) => {
    const timeZone = site.time_zone;
    formats[timeZone] ??= new Intl.DateTimeFormat(locale, {
      timeZone,
      hourCycle: "h23",
      ...options,
    });
    return formats[timeZone].format(timeS * 1000);
  };
}

const HOUR = /** @type {const} */ ({ hour: "2-digit", minute: "2-digit" });
/** Clocks change on a quarter of an hour, so one answer serves all of it. @type {Record<string, boolean>} */
const repeated = {};
/** @param {number} timeS */
export function comesTwice(timeS) {
  const key = `${site.time_zone} ${Math.floor(timeS / 900)}`;
  repeated[key] ??= timesShowing(toInput(timeS)).length > 1;
  return repeated[key];
}

/** A time of day that comes twice carries its offset. @param {(timeS: number) => string} time */
const unambiguous = (time) => (/** @type {number} */ timeS) =>
  comesTwice(timeS) ? `${time(timeS)} ${offset(timeS)}` : time(timeS);
export const minute = unambiguous(formatter(HOUR));
export const second = unambiguous(formatter({ ...HOUR, second: "2-digit" }));
export const clock = formatter({ ...HOUR, second: "2-digit", timeZoneName: "short" }, "en-US");
export const day = formatter({ weekday: "short", day: "numeric", month: "short", year: "numeric" });
const weekday = formatter({ weekday: "short" });
const sortable = formatter({ dateStyle: "short", timeStyle: "short" }, "sv-SE");

/**
 * A time of day, with the date unless it falls on the day of `nowS`.
 * @param {number} timeS @param {number} nowS
 */
export const moment = (timeS, nowS) =>
  day(timeS) === day(nowS) ? minute(timeS) : `${day(timeS)}, ${minute(timeS)}`;

/**
 * When a wait ends. It is rounded up to the minute, as in messages, so that it is never early.
 * @param {number} timeS @param {number} nowS
 */
export function deadline(timeS, nowS) {
  const wholeS = Math.ceil(timeS / 60) * 60;
  return day(wholeS) === day(nowS) ? minute(wholeS) : `${weekday(wholeS)} ${minute(wholeS)}`;
}

/** The value of a datetime-local input. @param {number} timeS */
export const toInput = (timeS) => sortable(timeS).replace(" ", "T");

/** How far the site's clocks are ahead of UTC. @param {number} timeS */
export const offsetS = (timeS) => seconds(`${toInput(timeS)}Z`) - Math.floor(timeS / 60) * 60;

/** Such as UTC-04:00. @param {number} timeS */
export function offset(timeS) {
  const aheadS = offsetS(timeS);
  return `UTC${aheadS < 0 ? "-" : "+"}${iso(Math.abs(aheadS)).slice(11, 16)}`;
}

/** By the offsets of the days before and after. @param {string} text */
const readingsOf = (text) => {
  const asIfUtcS = seconds(`${text}Z`);
  return [...new Set([-DAY_S, DAY_S].map((awayS) => asIfUtcS - offsetS(asIfUtcS + awayS)))];
};

/**
 * When the site's clocks showed this: twice if they went back over it, never if they skipped it.
 * @param {string} text The value of a datetime-local input.
 */
export const timesShowing = (text) => readingsOf(text).filter((timeS) => toInput(timeS) === text);

/** The first time that the clocks show this, or have passed it. @param {string} text */
export const fromInput = (text) => timesShowing(text)[0] ?? Math.max(...readingsOf(text));
