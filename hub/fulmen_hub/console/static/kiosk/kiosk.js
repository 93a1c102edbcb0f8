// Levels that can be read across a room. /kiosk?zone=a&zone=b shows only those zones.
/** @import { Status, Zone } from "../shared/follow.js" */
import "../shared/keys.js";
import { sound, soundButton } from "../shared/alarm.js";
import { $, h, render } from "../shared/dom.js";
import { follow, idOf, worstFirst } from "../shared/follow.js";
import {
  advice,
  drillNotice,
  headline,
  icon,
  lookOf,
  mainReasons,
  named,
  titleOf,
  wait,
} from "../shared/levels.js";
import { groupBy } from "../shared/lists.js";
import { clock, site } from "../shared/site.js";
import { fit } from "./fit.js";

// With more zones than this, clear ones share a list, and the band gives the advice.
const MOST_IN_FULL = 6;
const LONGEST_WORD = 20;

const wanted = new URLSearchParams(location.search).getAll("zone");

/** A screen's address outlives a zone's new name. @param {Zone[]} zones @param {string} name */
const find = (zones, name) =>
  zones.find((zone) => zone.zone === name) ??
  zones.find((zone) => zone.id === name || zone.former_names?.includes(name)) ??
  /** @type {Zone} */ ({
    zone: name,
    level: "unknown",
    reasons: [{ text: "The site has no such zone" }],
  });

/** Type shrinks until a word fits, unless the word is too long for that. @param {string} words */
const breaks = (words) => ({ breaks: words.split(" ").some((word) => word.length > LONGEST_WORD) });
/** @param {string} words */
const line = (words) => h("p", { class: breaks(words) }, words);

/** What a zone says of its coverage, as opposed to what raised its level. @param {Zone} zone */
const notesOf = (zone) => [
  ...zone.reasons.filter((reason) => !reason.observed_at).map(({ text }) => text),
  ...(zone.mills_only ? ["Mills only"] : []),
];

/** @param {Zone} zone @param {number} nowS @param {boolean} crowded */
function tile(zone, nowS, crowded) {
  const { figure, words } = wait(zone, nowS);
  const causes = mainReasons(zone).filter((reason) => reason.observed_at);
  const said = [...causes.map(({ text }) => text), ...(crowded ? [] : notesOf(zone))];
  const waiting = zone.level !== "clear";
  return h("article", { key: idOf(zone), class: ["tile", lookOf(zone)], "data-zone": zone.zone }, [
    h("h2", { class: breaks(titleOf(zone)) }, titleOf(zone)),
    h("div", { class: "state" }, [icon(zone.level), h("strong", { class: "level" }, zone.level)]),
    !crowded && h("p", { class: "advice" }, advice(zone)),
    waiting && h("b", { role: "timer" }, figure),
    waiting && h("p", { class: "until" }, words),
    h("div", { class: "why" }, said.map(line)),
    drillNotice(zone, nowS),
  ]);
}

/** @param {Zone[]} zones */
const clearList = (zones) =>
  h("section", { key: " clear", class: "clear-list clear" }, [
    h("div", { class: "state" }, [icon("clear"), h("strong", "Clear")]),
    ...zones.map((zone) =>
      h("span", { class: breaks(titleOf(zone)), "data-zone": zone.zone }, titleOf(zone)),
    ),
  ]);

/** Each note once, with the zones that it is about. @param {Zone[]} zones */
function sharedNotes(zones) {
  const notes = zones.flatMap((zone) => {
    const reasons = zone.reasons.filter(({ rule }) => rule !== "all_clear");
    return notesOf({ ...zone, reasons }).map((text) => ({ text, zone }));
  });
  const lines = [...groupBy(notes, ({ text }) => text)].map(([text, about]) =>
    line(
      `${named(
        about.map(({ zone }) => zone),
        zones.length,
      )}: ${text}`,
    ),
  );
  return lines.length > 0 && h("section", { key: " notes", class: "notes" }, lines);
}

/** @param {Status} status */
function draw(status) {
  const { zones, timeS, lost } = status;
  const { word, node } = headline(status);
  const crowded = zones.length > MOST_IN_FULL;
  const listed = zones.filter((zone) => crowded && zone.level === "clear" && !zone.drill);
  const tiled = zones.filter((zone) => !crowded || zone.level !== "clear" || zone.drill);
  document.title = `${word.toUpperCase()} · ${site.title}`;
  render(
    h("div", { class: "wall" }, [
      (lost || crowded) && node,
      h("main", { class: { crowded, few: tiled.length <= MOST_IN_FULL } }, [
        ...tiled.map((zone) => tile(zone, timeS, crowded)),
        listed.length > 0 && clearList(listed),
        crowded && sharedNotes(zones),
      ]),
      h("footer", [
        h("a", { href: "/" }, site.title),
        soundButton(),
        h("time", lost ? "--:--:--" : clock(timeS)),
      ]),
    ]),
    $("#kiosk"),
  );
  fit($("main"));
}

const stayAwake = () => navigator.wakeLock?.request().catch(() => {});
document.addEventListener("visibilitychange", stayAwake);
stayAwake();

let begun = false;
follow((status) => {
  const chosen = new Set(wanted.map((name) => find(status.zones, name)));
  const zones = chosen.size ? worstFirst([...chosen]) : status.zones;
  sound({ ...status, zones });
  if (!begun) {
    $("#kiosk").replaceChildren();
    addEventListener("resize", () => fit($("main")));
  }
  begun = true;
  draw({ ...status, zones });
});
