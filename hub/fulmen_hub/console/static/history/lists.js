// A period's storms and its log, with zones under the titles that they had then.
/** @import { Query, Schema } from "types/api" */
/** @import { Level } from "../shared/follow.js" */
/** @import { Where } from "./where.js" */
import { address as withValues } from "../shared/api.js";
import { h, row, table } from "../shared/dom.js";
import { chip } from "../shared/levels.js";
import { MOST_IN_FULL } from "../shared/many.js";
import { DAY_S, minute, second, site } from "../shared/site.js";
import { duration, seconds } from "../shared/words.js";
import { stamp } from "./calendar.js";
import { asQuery } from "./period.js";
import { partFor, whereOf } from "./where.js";

export const LONGEST_REPLAY_DAYS = 7;
const BEFORE_S = 20 * 60;
const AFTER_S = 10 * 60;
const MOST_NAMED = 4;
const MOST_IN_ADDRESS = 200;

/** @param {string} words @param {string} href */
export const link = (words, href) => h("a", { class: "button", href }, words);

/** @param {string} path @param {import("./period.js").Period} period */
export const address = (path, period, more = {}) =>
  withValues(path, { ...asQuery(period), ...more });

/** @param {import("./period.js").Period} period */
export const replayAddress = ({ startS, endS, where }) =>
  `#replay/${startS}/${endS}${where ? `/${where.part}` : ""}`;

/** @param {Schema["AlarmPeriod"]} storm @param {number} nowS @param {Where} [where] */
function stormRow(storm, nowS, where) {
  const [startS, endS] = [seconds(storm.start), storm.end ? seconds(storm.end) : nowS];
  const fromS = Math.ceil((startS - BEFORE_S) / 10) * 10;
  const toS = Math.ceil(Math.min(endS + AFTER_S, fromS + LONGEST_REPLAY_DAYS * DAY_S));
  const ids = storm.zone_details.map(({ id }) => id);
  // A large site's storm is far from most of its zones.
  const isPart = site.zones.length > MOST_IN_FULL && ids.length <= MOST_IN_ADDRESS;
  const own = isPart ? whereOf(partFor(ids.map((id) => ["zone", id])), []) : undefined;
  const around = { startS: fromS, endS: toS, where: where ?? own };
  const titles = storm.zone_details.map(({ title, name }) => title ?? name);
  const more = titles.length - MOST_NAMED;
  return row([
    stamp(startS, minute),
    chip(storm.level),
    [
      duration(endS - startS) + (storm.end ? "" : " so far"),
      storm.cut_off && h("span", { class: "problem" }, ", then the hub fell silent"),
    ],
    h("span", { title: titles.slice(0, MOST_IN_FULL).join(" · ") }, [
      titles.slice(0, MOST_NAMED).join(" · "),
      more > 0 && ` and ${more} more`,
    ]),
    h("div", { class: "buttons" }, [
      link("Replay", replayAddress(around)),
      link("Report", address("/report", around)),
    ]),
  ]);
}

/** @param {Schema["AlarmPeriod"][]} storms @param {number} nowS @param {Where} [where] */
export const stormTable = (storms, nowS, where) =>
  storms.length > 0
    ? table(
        ["Began", "Highest", "Lasted", "Zones", ""],
        storms.map((storm) => stormRow(storm, nowS, where)),
      )
    : h("p", { class: "aside" }, "The hub gave no watch or warning in this period");

/** @param {Schema["LogRow"]} entry */
function happened({ kind, what, who }) {
  if (kind === "level") return chip(/** @type {Level} */ (what));
  if (kind === "unpublished") return `Decided ${what}, but no subscriber heard it then`;
  if (kind === "message") return `Message to ${who}: ${what}`;
  return `${who} ${what}`;
}

/** @type {Record<string, Pick<Query<"history/log", "get">, "kind" | "missed">>} */
export const LOG_PARTS = {
  Everything: {},
  Levels: { kind: ["level", "unpublished"] },
  Actions: { kind: ["action"] },
  Messages: { kind: ["message"] },
  "Not reached": { missed: true },
  "Hub and settings": { kind: ["hub", "settings"] },
};

/** @param {Schema["LogRow"][]} log Oldest first. @param {boolean} filtered */
export const logTable = (log, filtered) =>
  log.length > 0
    ? table(
        ["Time", "Zone", "What", "Detail"],
        log.toReversed().map((entry) =>
          row(
            [
              stamp(seconds(entry.time), second),
              entry.title || entry.zone || "All zones",
              happened(entry),
              entry.detail,
            ],
            {
              class: {
                notable: entry.kind === "hub" || entry.kind === "unpublished",
                missed: entry.missed,
              },
            },
          ),
        ),
      )
    : h(
        "p",
        { class: "aside" },
        `Nothing ${filtered ? "of this kind " : ""}was logged in this period`,
      );
