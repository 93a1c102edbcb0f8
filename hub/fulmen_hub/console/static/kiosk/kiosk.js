// Levels that can be read across a room. /kiosk?zone=a&group=b shows only those zones and groups.
/** @import { Status, Zone } from "../shared/follow.js" */
import "../shared/keys.js";
import { sound, soundButton } from "../shared/alarm.js";
import { $, h, render } from "../shared/dom.js";
import { follow, idOf, wantInFull, worstFirst } from "../shared/follow.js";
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
import { isUnsafe, MOST_IN_FULL, needsFinding } from "../shared/many.js";
import { clock, site } from "../shared/site.js";
import { counted } from "../shared/words.js";
import { fit } from "./fit.js";
import { breaks, unsafeLists } from "./lists.js";

// With more zones than this, clear ones share a list, and the band gives the advice.
const MOST_ROOMY = 6;
// More tiles than this could not be read, so the unsafe zones share lists too.
const MOST_TILES = 30;
const MOST_NOTES = 3;

const address = new URLSearchParams(location.search);
const [wanted, groups] = [address.getAll("zone"), address.getAll("group")];

/** @param {string} zone @param {string} text @returns {Zone} */
const missing = (zone, text) => ({ zone, level: "unknown", reasons: [{ text }] });

/** @param {Zone[]} zones @param {string} name */
function findGroup(zones, name) {
  const own = zones.filter((zone) => zone.group === name);
  return own.length ? own : [missing(name, "The site has no such group")];
}

/** A screen's address outlives a zone's new name. @param {Zone[]} zones @param {string} name */
const find = (zones, name) =>
  zones.find((zone) => zone.zone === name) ??
  zones.find((zone) => zone.id === name || zone.former_names?.includes(name)) ??
  missing(name, "The site has no such zone");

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
    zones.length > MOST_IN_FULL && h("b", counted(zones.length, "zone")),
    ...(zones.length > MOST_IN_FULL ? [] : zones).map((zone) =>
      h("span", { class: breaks(titleOf(zone)), "data-zone": zone.zone }, titleOf(zone)),
    ),
  ]);

/** Each note once, with the zones that it is about. @param {Zone[]} zones */
function sharedNotes(zones) {
  const notes = zones.flatMap((zone) => {
    const reasons = zone.reasons.filter(({ rule }) => rule !== "all_clear");
    return notesOf({ ...zone, reasons }).map((text) => ({ text, zone }));
  });
  // The page has the notes of only some of a large site's zones.
  const many = zones.length > MOST_IN_FULL;
  const lines = [...groupBy(notes, ({ text }) => text)]
    .slice(0, many ? MOST_NOTES : undefined)
    .map(([text, about]) => {
      const own = about.map(({ zone }) => zone);
      return line(`${many ? "Some zones" : named(own, zones.length)}: ${text}`);
    });
  return lines.length > 0 && h("section", { key: " notes", class: "notes" }, lines);
}

/** @param {Status} status @param {number} elsewhere How many unsafe zones the address leaves out. */
function draw(status, elsewhere) {
  const { zones, timeS, lost } = status;
  const { word, node } = headline(status);
  const crowded = zones.length > MOST_ROOMY;
  const notable = zones.filter((zone) => !crowded || isUnsafe(zone) || zone.drill);
  const unsafe = zones.filter(isUnsafe);
  // The band tells of drills that have no tile.
  const tiled = [notable, unsafe].find((some) => some.length <= MOST_TILES) ?? [];
  const listed = zones.filter((zone) => !isUnsafe(zone) && !tiled.includes(zone));
  const lists = unsafe.length > MOST_TILES ? unsafeLists(unsafe) : [];
  // One with no id came from the address, and the hub would refuse its name.
  const real = [...new Set([...tiled, ...zones])].filter((zone) => zone.id);
  wantInFull(real.slice(0, MOST_IN_FULL).map(({ zone }) => zone));
  document.title = `${word.toUpperCase()} · ${site.title}`;
  render(
    h("div", { class: "wall" }, [
      (lost || crowded) && node,
      h("main", { class: { crowded, few: tiled.length <= MOST_ROOMY } }, [
        ...tiled.map((zone) => tile(zone, timeS, crowded)),
        ...lists,
        listed.length > 0 && clearList(listed),
        crowded && sharedNotes(zones),
      ]),
      h("footer", [
        h("a", { href: "/" }, [site.title, ...groups].join(" · ")),
        elsewhere > 0 &&
          h(
            "b",
            { class: "elsewhere" },
            `Not on this screen: ${counted(elsewhere, "unsafe zone")}`,
          ),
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
  const chosen = new Set([
    ...wanted.map((name) => find(status.zones, name)),
    ...groups.flatMap((name) => findGroup(status.zones, name)),
  ]);
  const zones = chosen.size ? worstFirst([...chosen]) : status.zones;
  sound({ ...status, zones });
  if (!begun) {
    $("#kiosk").replaceChildren();
    addEventListener("resize", () => fit($("main")));
  }
  begun = true;
  const others = chosen.size && needsFinding(status.zones) ? status.zones : [];
  draw({ ...status, zones }, others.filter((zone) => isUnsafe(zone) && !chosen.has(zone)).length);
});
