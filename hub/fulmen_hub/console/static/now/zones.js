// @ts-nocheck
// A card for each zone.
import { acknowledge, endDrill, mayAct, release } from "../shared/actions.js";
import { button, h } from "../shared/dom.js";
import { advice, drillNotice, icon, reasons, wait } from "../shared/levels.js";
import { distance, minute, moment, plans, zoneTitle } from "../shared/site.js";
import { percent, seconds } from "../shared/words.js";
import { dayAhead } from "./day_ahead.js";

const FORECAST_RADIUS_KM = 8;

export const needsAcknowledging = (zone) =>
  zone.level !== "clear" && !zone.lost && !zone.acknowledged;

function why(zone, nowS, live) {
  const times = zone.reasons.map(({ observed_at: at }) => at && h("time", minute(seconds(at))));
  const items = reasons(zone).map((text, index) => {
    const reason = zone.reasons[index];
    if (zone.lost || !reason.hold) return h("li", [h("span", text), times[index]]);
    return h("li", { key: reason.hold, class: "hold" }, [
      h("span", `${text} (until ${moment(seconds(reason.until), nowS)})`),
      live && mayAct() && button("Release hold", () => release(zone.zone, reason)),
    ]);
  });
  // The card shows a line for each hold, the last strike, and whatever stops the countdown.
  const strike = zone.reasons.findIndex(({ rule }) => rule.endsWith("strike"));
  const first = items.filter(
    (_, index) => index === 0 || index === strike || !times[index] || zone.reasons[index].hold,
  );
  const rest = items.filter((item) => !first.includes(item));
  return h("div", { class: "why" }, [
    h("ul", first),
    rest.length > 0 &&
      h("details", [
        h("summary", `${rest.length} more ${rest.length > 1 ? "reasons" : "reason"}`),
        h("ul", rest),
      ]),
  ]);
}

function waiting(zone, nowS) {
  const { figure, words, leftS } = wait(zone, nowS);
  const dwellS = plans.get(zone.zone).dwell_s;
  return h("div", { class: "wait" }, [
    h("strong", { role: "timer" }, figure),
    h("span", words),
    mayAct() && needsAcknowledging(zone) && button("Acknowledge", () => acknowledge(zone.zone)),
    leftS !== undefined && h("progress", { max: dwellS, value: leftS, "aria-hidden": "true" }),
  ]);
}

function bars(label, chances) {
  return h("div", { class: "forecast" }, [
    h("span", label),
    ...Object.entries(chances).map(([minutes, chance]) =>
      h("div", { class: "bar", style: { "--share": chance } }, [
        h("b", percent(chance)),
        h("small", `${minutes} min`),
      ]),
    ),
  ]);
}

function forecasts(zone, nowS) {
  const nowcast = zone.forecasts.find((one) => one.source === "nowcast");
  // A rule such as the radar's sign of a first flash gives a reason, and no chances.
  const others = zone.forecasts.filter(
    (one) => one !== nowcast && one.source !== "outlook" && Object.keys(one.probability).length > 0,
  );
  return [
    nowcast
      ? bars(`Chance of lightning within ${distance(FORECAST_RADIUS_KM)}`, nowcast.probability)
      : h("p", { class: "aside" }, "No forecast for the next hour"),
    dayAhead(zone.zone, nowS),
    others.length > 0 &&
      h("details", [
        h("summary", "More forecasts"),
        ...others.map((one) => bars(`Chance by ${one.source}'s method`, one.probability)),
      ]),
  ];
}

function footer(zone) {
  const seen = zone.level !== "clear" && zone.acknowledged;
  const ending = zone.drill && mayAct() && button("End drill", () => endDrill(zone.zone));
  if (!seen && !ending) return null;
  return h("footer", { class: "buttons" }, [
    seen &&
      h(
        "span",
        { class: "aside" },
        `✓ Acknowledged by ${seen.by} at ${minute(seconds(seen.time))}`,
      ),
    ending,
  ]);
}

function card(zone, nowS, past) {
  const live = !past && !zone.lost;
  return h(
    "article",
    { key: zone.zone, class: ["zone", "panel", zone.level, { past }], "data-zone": zone.zone },
    [
      h("header", [
        icon(zone.level),
        h("h2", zoneTitle(zone.zone)),
        h("strong", { class: "level" }, past ? `was ${zone.level}` : zone.level),
        h("span", past ? "" : advice(zone)),
        h(
          "span",
          { class: "since" },
          zone.since ? `since ${moment(seconds(zone.since), nowS)}` : "",
        ),
      ]),
      drillNotice(zone),
      !past && zone.level !== "clear" && waiting(zone, nowS),
      why(zone, nowS, live),
      zone.mills_only &&
        h("p", { class: "aside" }, "Mills only: a bolt from a distant cloud may come unannounced"),
      ...(live ? [...forecasts(zone, nowS), footer(zone)] : []),
    ],
  );
}

export const cards = (zones, nowS, past = false) =>
  h(
    "div",
    zones.map((zone) => card(zone, nowS, past)),
  );
