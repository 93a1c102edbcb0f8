// A zone's chances of lightning in the next hour, with their age, and its day ahead.
/** @import { Schema } from "types/api" */
import { h } from "../shared/dom.js";
import { distance } from "../shared/site.js";
import { duration, percent, seconds } from "../shared/words.js";
import { dayAhead } from "./day_ahead.js";

const RADIUS_KM = 8;

/** @param {string} label @param {Schema["ZoneForecast"]} forecast @param {number} nowS */
function bars(label, { probability, issued_at }, nowS) {
  return h("div", { class: "forecast" }, [
    h("span", `${label} (${duration(nowS - seconds(issued_at))} old)`),
    ...Object.entries(probability).map(([minutes, chance]) =>
      h("div", { class: "bar", style: { "--share": chance } }, [
        h("b", percent(chance)),
        h("small", `${minutes} min`),
      ]),
    ),
  ]);
}

/** @param {import("../shared/follow.js").Zone} zone @param {number} nowS */
export function forecasts({ zone, forecasts: all = [] }, nowS) {
  const nowcast = all.find((one) => one.source === "nowcast");
  // A rule such as the radar's sign of a first flash gives a reason, and no chances.
  const others = all.filter(
    (one) => one !== nowcast && one.source !== "outlook" && Object.keys(one.probability).length > 0,
  );
  return [
    nowcast
      ? bars(`Chance of lightning within ${distance(RADIUS_KM)}`, nowcast, nowS)
      : h("p", { class: "aside" }, "No forecast for the next hour"),
    dayAhead(zone, nowS),
    others.length > 0 &&
      h("details", [
        h("summary", "More forecasts"),
        ...others.map((one) => bars(`Chance by ${one.source}'s method`, one, nowS)),
      ]),
  ];
}
