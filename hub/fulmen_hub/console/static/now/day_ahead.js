// A zone's risk of lightning in each hour ahead. It has a colour and words that no level has.
/** @import { Schema } from "types/api" */

import { get } from "../shared/api.js";
import { h } from "../shared/dom.js";
import { Keyed } from "../shared/keyed.js";
import { minute } from "../shared/site.js";
import { duration, percent, seconds, sentence } from "../shared/words.js";

const STRIP_HOURS = 12;
const TIMEOUT_MS = 8000;
const EVERY_MS = 5000;
const NO_FORECAST = "Day ahead: unknown, with no fresh forecast";
/** @type {Record<string, string>} */
const SOURCES = {
  network: "the site's network",
  nws: "NWS",
  hrrr: "HRRR",
  wrf: "WRF",
  "open-meteo": "Open-Meteo.com",
  level: "the zone's level",
};
const MARKS = { unknown: "?", unlikely: "·", possible: "○", likely: "●" };

/** @typedef {Schema["DayAhead"]["hours"][number]} Hour */

/** @type {Map<string, Schema["DayAhead"]>} */
let days = new Map();

/**
 * Keeps the days of the wanted zones fresh, or of all. One that is not renewed runs out by itself.
 * @param {AbortSignal} signal
 */
export function followDays(signal) {
  let edition = "";
  return new Keyed({
    signal,
    everyMs: EVERY_MS,
    /** @param {{ edition: string, zone?: string[] }} key @param {{ signal: AbortSignal }} given */
    load: ({ zone }, { signal }) => get("day-ahead", { zone }, { signal, timeoutMs: TIMEOUT_MS }),
    draw(shown) {
      if (shown.key.edition !== edition) days = new Map();
      edition = shown.key.edition;
      if (shown.state === "ready") days = new Map(shown.data.zones.map((day) => [day.zone, day]));
    },
  });
}

/** @param {Hour} hour */
const clockOf = (hour) => minute(seconds(hour.start));
/** @param {Hour} hour */
const chanceOf = (hour) => (typeof hour.chance === "number" ? percent(hour.chance) : "");
/** @param {Hour} hour */
const wordsOf = (hour) =>
  hour.risk === "unknown"
    ? "Unknown: no forecast"
    : `${sentence(hour.risk)} ${chanceOf(hour)}`.trim();

/** Each source once, with the age of its oldest hour. @param {Hour[]} hours */
function sources(hours) {
  const forecast = hours.filter((hour) => hour.source && hour.source !== "level");
  const names = [...new Set(forecast.map((hour) => hour.source ?? ""))];
  return names.map((name) => {
    const agesS = forecast.filter((hour) => hour.source === name).map((hour) => hour.age_s ?? 0);
    // Each stays on one line.
    return `${SOURCES[name]} (${duration(Math.max(...agesS))} old)`.replaceAll(" ", "\u00a0");
  });
}

/** @param {Hour} hour */
function cell(hour) {
  const words = `${clockOf(hour)}: ${wordsOf(hour)}`;
  return h("li", { "data-risk": hour.risk, title: words, "aria-label": words }, [
    h("b", chanceOf(hour) || MARKS[hour.risk]),
    h("small", clockOf(hour).replace(/:00$/, "")),
  ]);
}

/** @param {Hour} hour */
function row(hour) {
  return h("li", [
    h("time", clockOf(hour)),
    h("i", { "data-risk": hour.risk }, MARKS[hour.risk]),
    h("span", wordsOf(hour)),
    h("small", SOURCES[hour.source ?? ""] ?? ""),
  ]);
}

/**
 * As a component, it is drawn again only when its day changes, and not at every status.
 * @param {{ day?: Schema["DayAhead"] }} props
 */
function Day({ day }) {
  const from = sources(day?.hours ?? []);
  if (!day || from.length === 0) return h("p", { class: "aside day-ahead" }, NO_FORECAST);
  return h("div", { class: "day-ahead" }, [
    h("span", "Day ahead, for planning only"),
    h("p", day.summary),
    h("ol", { class: "strip" }, day.hours.slice(0, STRIP_HOURS).map(cell)),
    h("details", [
      h("summary", `Each hour, from ${from.join(" and ")}`),
      h("ol", { class: "hours" }, day.hours.map(row)),
    ]),
  ]);
}

/** @param {string} zone @param {number} nowS */
export function dayAhead(zone, nowS) {
  const day = days.get(zone);
  return h(Day, { day: day && nowS <= seconds(day.valid_until) ? day : undefined });
}
