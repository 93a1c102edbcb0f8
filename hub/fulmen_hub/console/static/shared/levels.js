// @ts-nocheck
// The words and the shape for each level. Its colour is in base.css.
import { h } from "./dom.js";
import { clock, minute, site, zoneTitle } from "./site.js";
import { countdown, seconds, sentence } from "./words.js";

const MOST_NAMED = 4;

const LEVELS = {
  clear: {
    advice: "Work may go on",
    shape: "M12 1a11 11 0 1 0 0 22 11 11 0 0 0 0-22z",
    mark: "M10.3 17.2 5.4 12.3l1.9-1.9 3 3 6.4-6.4 1.9 1.9z",
  },
  watch: {
    advice: "Be ready to stop work",
    shape: "M12 1 24 22H0z",
    mark: "M10.7 8.5h2.6v7h-2.6zm0 8.5h2.6v2.6h-2.6z",
  },
  warning: {
    advice: "Stop work and take shelter",
    shape: "M7.4 1h9.2L23 7.4v9.2L16.6 23H7.4L1 16.6V7.4z",
    mark: "M14 4 7 13.3h4.2L10 20l7-9.5h-4.3z",
  },
  unknown: {
    advice: "Treat as unsafe",
    shape: "M12 0l12 12-12 12L0 12z",
    mark: "M8.2 9.6a3.8 3.8 0 1 1 5.7 3.3c-.6.4-.8.7-.8 1.5h-2.3c0-1.8.8-2.7 1.9-3.4a1.5 1.5 0 1 0-2.2-1.4zm2.6 6h2.3v2.3h-2.3z",
  },
};

export const icon = (level) =>
  h("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, [
    h("path", { d: LEVELS[level].shape + LEVELS[level].mark, "fill-rule": "evenodd" }),
  ]);

/** The class that colours a zone. A watch without coverage has a colour of its own. */
export const lookOf = (zone) =>
  zone.level === "watch" && zone.covered === false ? "blind-watch" : zone.level;

export const chip = (level) => h("span", { class: ["chip", level] }, [icon(level), level]);

/** A watch without full coverage gets the advice for `unknown`, which is stricter. */
export function advice({ level, covered, drill, sheltering }) {
  if (level === "clear" && drill) return "Follow the drill";
  if (level === "watch" && sheltering) return "Stay in shelter until the all-clear";
  return LEVELS[level === "watch" && !covered ? "unknown" : level].advice;
}

export const reasons = (zone) =>
  zone.lost ? ["No contact with the hub"] : zone.reasons.map(({ text }) => text);

export const drillNotice = ({ drill }) =>
  drill &&
  h("p", { class: "band drill" }, [
    h("strong", `Drill: ${drill.level}`),
    ` (not real), run by ${drill.by} until ${minute(seconds(drill.until))}.`,
  ]);

/** The wait for the all-clear: a figure, a few words, and the seconds left if they are known. */
export function wait(zone, nowS) {
  if (!zone.earliest_clear) {
    return {
      figure: "--:--",
      words: zone.lost ? "No countdown without the hub" : "No countdown until coverage is back",
    };
  }
  const clearS = seconds(zone.earliest_clear);
  const leftS = Math.max(0, clearS - nowS);
  const words = leftS
    ? `to the all-clear,\n${minute(Math.ceil(clearS / 60) * 60)} at the earliest`
    : "Not clear yet: awaiting the last reports";
  return { figure: countdown(leftS), words, leftS };
}

function named(zones) {
  if (zones.length > 1 && zones.length === site.zones.length) return "All zones";
  const more = zones.length > MOST_NAMED ? ` and ${zones.length - MOST_NAMED} more` : "";
  return (
    zones
      .slice(0, MOST_NAMED)
      .map((zone) => zoneTitle(zone.zone))
      .join(", ") + more
  );
}

/** The worst level of the site now, which heads every page. */
export function headline({ zones, lost, timeS }, buttons = []) {
  let { level } = zones[0];
  const worst = zones.filter((zone) => zone.level === level);
  let [look, word] = [level, level];
  const strictest = worst.find((zone) => zone.sheltering) ?? worst.find((zone) => !zone.covered);
  let text = `${advice(strictest ?? worst[0])}: ${named(worst)}`;
  const drilled = zones.filter((zone) => zone.drill);
  if (lost) {
    [look, word, level] = ["lost", "No contact", "unknown"];
    text = `Treat every zone as unsafe. ${sentence(lost)}${timeS ? `; last heard ${clock(timeS)}` : ""}.`;
  } else if (level === "clear" && drilled.length) {
    [look, word, level] = ["drill", "Drill", drilled[0].drill.level];
    text = `Practise a ${level}, which is not real: ${named(drilled)}`;
  }
  return {
    word,
    node: h("div", { class: ["headline", look] }, [
      h("div", { class: "say", role: "alert" }, [icon(level), h("strong", word), h("span", text)]),
      h("div", { class: "buttons" }, buttons),
    ]),
  };
}
