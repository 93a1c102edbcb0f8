// The words and the shape for each level. Its colour is in base.css.
/** @import { Child } from "./dom.js" */
/** @import { Level, Status, Zone } from "./follow.js" */
import { h } from "./dom.js";
import { isBlindWatch, worstFirst } from "./follow.js";
import { groupBy } from "./lists.js";
import { clock, deadline, zoneTitle } from "./site.js";
import { countdown, counted, figure, seconds, sentence } from "./words.js";

const MOST_NAMED = 4;
const MOST_LETTERS = 70;
// Past this many, the first few names would say nothing of the rest.
const MOST_SAMPLED = 30;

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

/** @param {Level} level */
export const icon = (level) =>
  h("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, [
    h("path", { d: LEVELS[level].shape + LEVELS[level].mark, "fill-rule": "evenodd" }),
  ]);

/** The class that colours a zone. @param {Zone} zone */
export const lookOf = (zone) => (isBlindWatch(zone) ? "blind-watch" : zone.level);

/** @param {Zone} zone */
export const titleOf = (zone) => zone.title ?? zoneTitle(zone.zone);

/** @param {Level} level */
export const chip = (level) => h("span", { class: ["chip", level] }, [icon(level), level]);

/** How many zones have each level. @param {Zone[]} zones Worst first. */
export const tally = (zones) =>
  [...groupBy(zones, lookOf)].map(([look, alike]) =>
    h("span", { class: ["chip", look] }, [
      icon(alike[0].level),
      `${figure(alike.length)} ${look === "blind-watch" ? "blind watch" : look}`,
    ]),
  );

/** @param {Zone} zone */
export function advice(zone) {
  if (zone.level === "clear" && zone.drill) return "Follow the drill";
  if (zone.level === "watch" && zone.sheltering) return "Stay in shelter until the all-clear";
  return isBlindWatch(zone) ? "Coverage is incomplete. Treat as unsafe" : LEVELS[zone.level].advice;
}

/** The gravest reason, each hold, the last strike, and all that is said of coverage. @param {Zone} zone */
export function mainReasons({ reasons }) {
  const strike = reasons.find(({ rule }) => rule?.endsWith("strike"));
  return reasons.filter(
    (one, index) => index === 0 || one === strike || one.hold || !one.observed_at,
  );
}

/** @param {Zone} zone @param {number} nowS */
export const drillNotice = ({ drill }, nowS) =>
  drill &&
  h("p", { class: "band drill" }, [
    h("strong", `Drill: ${drill.level}`),
    ` (not real), run by ${drill.by} until ${deadline(seconds(drill.until), nowS)}.`,
  ]);

/**
 * The wait for the all-clear: a figure, a few words, and the seconds left if they are known.
 * @param {Zone} zone @param {number} nowS
 */
export function wait(zone, nowS) {
  if (zone.brief) return { figure: "--:--", words: "Loading…" };
  if (!zone.earliest_clear) {
    return {
      figure: "--:--",
      words: zone.lost ? "No countdown without the hub" : "No countdown until coverage is back",
    };
  }
  const clearS = seconds(zone.earliest_clear);
  const leftS = Math.max(0, clearS - nowS);
  const words = leftS
    ? `to the all-clear,\n${deadline(clearS, nowS)} at the earliest`
    : "Not clear yet: awaiting the last reports";
  return { figure: countdown(leftS), words, leftS };
}

/**
 * The first few titles, in about two lines of a phone, or else a count.
 * @param {Zone[]} zones @param {number} total @param {Set<Zone>} own Those that the reader follows.
 * @returns {string}
 */
export function named(zones, total, own = new Set()) {
  if (zones.length > 1 && zones.length === total)
    return total > MOST_SAMPLED ? `All ${figure(total)} zones` : "All zones";
  if (zones.length > MOST_SAMPLED) {
    const groups = new Set(zones.map((zone) => zone.group));
    const within = groups.size === 1 ? zones[0].group : counted(groups.size, "group");
    const yours = zones.filter((zone) => own.has(zone));
    const which = yours.length > 2 ? `${figure(yours.length)} of yours` : named(yours, 0);
    const where = zones.every((zone) => zone.group) ? ` in ${within}` : "";
    return `${figure(zones.length)} zones${where}${which && `, with ${which}`}`;
  }
  const titles = zones.slice(0, MOST_NAMED).map(titleOf);
  while (titles.length > 1 && titles.join().length > MOST_LETTERS) titles.pop();
  const more = zones.length - titles.length;
  return titles.join(", ") + (more ? ` and ${more} more` : "");
}

/** @typedef {{ look: string, level: Level, word: string, text: string }} Line */

/**
 * A line for each advice that some zone has, worst first. `clear` has one only if no other does.
 * @param {Zone[]} zones @param {Zone[]} first Zones to name before the others.
 * @returns {Line[]}
 */
function linesOf(zones, first) {
  const [ordered, own] = [[...new Set([...first, ...zones])], new Set(first)];
  const unsafe = worstFirst(ordered.filter((zone) => zone.level !== "clear"));
  const real = [...groupBy(unsafe, (zone) => lookOf(zone) + advice(zone)).values()];
  const drills = groupBy(
    ordered.filter((zone) => zone.drill),
    (zone) => zone.drill?.level ?? "warning",
  );
  /** @param {Zone[]} alike */
  function line(alike) {
    const [{ level }, text] = [alike[0], `${advice(alike[0])}: ${named(alike, zones.length, own)}`];
    return { look: lookOf(alike[0]), level, word: level, text };
  }
  const lines = [
    ...real.map(line),
    ...[...drills].map(([level, alike]) => {
      const text = `Practise a ${level}, which is not real: ${named(alike, zones.length, own)}`;
      return { look: "drill", level, word: "Drill", text };
    }),
  ];
  return lines.length ? lines : [line(ordered)];
}

/**
 * The band that heads every page: the site's worst level, then every other that is not clear.
 * @param {Status} status @param {Child[]} buttons @param {Zone[]} first
 */
export function headline({ zones, lost, time }, buttons = [], first = []) {
  let lines = linesOf(zones, first);
  if (lost) {
    const heard = time ? `; last heard ${clock(seconds(time))}` : "";
    const text = `Treat every zone as unsafe. ${sentence(lost)}${heard}.`;
    const warned = lines.filter(({ level }) => level === "warning");
    lines = [{ look: "lost", level: "unknown", word: "No contact", text }, ...warned];
  }
  const [{ look, level, word, text }, ...others] = lines;
  const other = (/** @type {Line} */ one) =>
    h("li", { class: one.look }, [icon(one.level), h("b", one.word), h("span", one.text)]);
  return {
    word,
    node: h("div", { class: ["headline", look] }, [
      h("div", { class: "say", role: "alert" }, [icon(level), h("strong", word), h("span", text)]),
      h("div", { class: "buttons" }, buttons),
      h("ul", { class: "also", "aria-live": "polite" }, others.map(other)),
    ]),
  };
}
