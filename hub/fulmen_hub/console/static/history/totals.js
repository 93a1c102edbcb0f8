// Hours stopped, stops and hours blind: for each zone, and for one zone's days, months or years.
/** @import { Schema } from "types/api" */
import { button, h, table } from "../shared/dom.js";
import { MOST_IN_FULL } from "../shared/many.js";
import { day } from "../shared/site.js";
import { counted, duration, seconds, sentence } from "../shared/words.js";

/** @typedef {"day" | "month" | "year"} Unit */
/** @typedef {Pick<Schema["CalendarTotals"], "stopped_s" | "stops" | "blind_s">} Figures */

/** @type {Unit[]} */
export const UNITS = ["day", "month", "year"];
const HEADINGS = ["Stopped", "Stops", "Blind"];
const MONTH = new Intl.DateTimeFormat("en-GB", { month: "long", year: "numeric", timeZone: "UTC" });

/** @param {Schema["CalendarTotals"]} part @param {Unit} by */
const partName = ({ start, label }, by) =>
  by === "day" ? day(seconds(start)) : by === "month" ? MONTH.format(Date.parse(label)) : label;

/**
 * Rows of a heading and its figures, with bars on one scale.
 * @template {Figures} T
 * @param {T[]} rows @param {(row: T) => import("../shared/dom.js").Child} heading
 */
function figureRows(rows, heading) {
  const mostS = Math.max(1, ...rows.flatMap((one) => [one.stopped_s, one.blind_s]));
  /** @param {number} lengthS @param {string} level */
  const time = (lengthS, level) =>
    h("td", { class: ["measure", level], style: { "--share": lengthS / mostS } }, [
      lengthS ? duration(lengthS) : "–",
    ]);
  return rows.map((one) =>
    h("tr", [
      h("th", { scope: "row" }, [heading(one)]),
      time(one.stopped_s, "warning"),
      h("td", one.stops || "–"),
      time(one.blind_s, "unknown"),
    ]),
  );
}

/**
 * Too many zones to show by time: those that were stopped longest.
 * @param {Schema["SiteTotals"]} totals @param {(id: string) => void} open
 */
export function longestStopped({ zones }, open) {
  const most = zones
    .toSorted((a, b) => b.stopped_s - a.stopped_s || b.blind_s - a.blind_s)
    .slice(0, MOST_IN_FULL);
  return h("div", { id: "totals-by-zone" }, [
    h("h3", `The ${most.length} of ${counted(zones.length, "zone")} that were stopped longest`),
    table(
      ["Zone", ...HEADINGS],
      figureRows(most, (one) => button(one.title, () => open(one.id))),
    ),
    h("p", { class: "aside" }, "Choose a zone or a group to see it by day. The CSV has them all."),
  ]);
}

/**
 * @param {Schema["SiteTotals"]} totals @param {Unit} by
 * @param {string} zoneId The zone to show by `by`. @param {(id: string) => void} choose
 */
export function totalsTables({ zones }, by, zoneId, choose) {
  const zone = zones.find(({ id }) => id === zoneId) ?? zones[0];
  if (!zone) return h("p", { class: "aside" }, "The hub has no record of this period");
  const whole = figureRows(zones, (one) => [
    zones.length > 1
      ? button(one.title, () => choose(one.id), { "aria-pressed": one === zone })
      : one.title,
    one.former_names.length > 0 && h("small", ` was ${one.former_names.join(", ")}`),
  ]);
  const parts = figureRows(zone.parts.toReversed(), (part) => partName(part, by));
  return h("div", { class: "totals" }, [
    h("div", { id: "totals-by-zone" }, [
      h("h3", zones.length > 1 ? `The whole period, ${zones.length} zones` : "The whole period"),
      table(["Zone", ...HEADINGS], whole),
    ]),
    h("div", { id: "totals-by-time" }, [
      h("h3", `${zone.title}, by ${by}`),
      table([sentence(by), ...HEADINGS], parts),
    ]),
    h(
      "p",
      { class: "aside" },
      "Stopped is from a warning until its all-clear. Blind is time without full coverage, or with the hub silent.",
    ),
  ]);
}
