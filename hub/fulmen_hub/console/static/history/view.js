// One period of the record: its timeline, totals, storms, log and exports.
/** @import { Schema } from "types/api" */
/** @import { Child } from "../shared/dom.js" */
/** @import { Choice, Period } from "./period.js" */
/** @import { Unit } from "./totals.js" */
import { get, sleep } from "../shared/api.js";
import { button, h, render } from "../shared/dom.js";
import { dataOf, Keyed, whenReady } from "../shared/keyed.js";
import { MOST_IN_FULL, needsFinding } from "../shared/many.js";
import { day, minute } from "../shared/site.js";
import { duration, seconds, sentence } from "../shared/words.js";
import { stamp } from "./calendar.js";
import {
  address,
  LOG_PARTS,
  LONGEST_REPLAY_DAYS,
  link,
  logTable,
  replayAddress,
  stormTable,
} from "./lists.js";
import {
  asQuery,
  choiceOf,
  chosen,
  fits,
  periodForm,
  periodOf,
  shortcut,
  USUAL,
} from "./period.js";
import { longestStopped, totalsTables, UNITS } from "./totals.js";
import { lengthS, track, trackKey } from "./track.js";
import { partFor, whereForm, whereOf } from "./where.js";

const REFRESH_MS = 60_000;
// Each digit that is typed makes a new period.
const TYPING_MS = 200;
const MOST_LISTED = 300;
const YEAR_DAYS = 367;
const MONTH_DAYS = 31;

/** @param {string} id @param {string} title @param {Child[]} tools @param {Child} body */
const panel = (id, title, tools, body) =>
  h("section", { id, class: "panel", "aria-label": title }, [
    h("header", { class: "buttons spread" }, [h("h2", title), ...tools]),
    body,
  ]);

/** @param {Schema["Timeline"]} timeline */
function overview(timeline) {
  const [startS, endS] = [seconds(timeline.start), seconds(timeline.end)];
  const { outages, thinned } = timeline;
  const sum = (/** @type {Schema["Stretch"][]} */ all) =>
    duration(all.reduce((sumS, one) => sumS + lengthS(one), 0));
  const times =
    outages.length > 1
      ? `${outages.length} times, for ${sum(outages)} in all`
      : `once, for ${sum(outages)}`;
  return [
    track(timeline, { startS, endS }),
    h("div", { class: "track-ends aside" }, [
      h("time", stamp(startS, minute)),
      h("time", stamp(endS, minute)),
    ]),
    trackKey(),
    outages.length > 0 &&
      h("p", { class: "gap" }, `The hub was silent ${times}. That time counts as unknown.`),
    thinned.length > 0 &&
      h(
        "p",
        { class: "gap" },
        `${sum(thinned)} of this period has been thinned: its strikes are deleted, and its field is kept only by the minute. Totals, storms and the log are whole.`,
      ),
  ];
}

/** @type {import("../views.js").View} */
const historyView = ({ element, signal, status }) => {
  /** Null until the user or the address has chosen. @type {Choice | null} */
  let choice = null;
  /** @type {Unit | undefined} */
  let unit;
  let zoneId = "";
  let logFilter = { part: "Everything", zone: "" };
  let [today, wherePart, search] = ["", "", ""];
  /** @type {import("./where.js").Where | undefined} */
  let where;
  /** @param {Period} period */
  const isOfMany = (period) => (period.where?.ids ?? status().zones).length > MOST_IN_FULL;

  /** @template K, D @param {(key: K, limits: { signal: AbortSignal }) => Promise<D>} ask */
  const followed = (ask) =>
    new Keyed({
      signal,
      everyMs: REFRESH_MS,
      load: (/** @type {K} */ key, given) => sleep(TYPING_MS).then(() => ask(key, given)),
      // Every part is given its new key before any is drawn.
      draw: () => queueMicrotask(draw),
    });
  const timeline = followed((/** @type {Period} */ key, limits) =>
    get("history/timeline", asQuery(key), limits),
  );
  const storms = followed((/** @type {Period} */ key, limits) =>
    get("history/storms", asQuery(key), limits),
  );
  const log = followed((/** @type {Period & typeof logFilter} */ key, limits) => {
    const filter = { ...LOG_PARTS[key.part], zone: key.zone ? [key.zone] : key.where?.ids };
    return get("history/log", { ...asQuery(key), ...filter, last: MOST_LISTED }, limits);
  });
  const totals = followed((/** @type {Period & { by: Unit }} */ key, limits) =>
    get("history/totals", { ...asQuery(key), by: isOfMany(key) ? undefined : key.by }, limits),
  );

  const nowS = () => status().timeS ?? Date.now() / 1000;
  const onScreen = () => choice ?? choiceOf(shortcut(USUAL, nowS()));

  /** @param {Period} period @returns {Unit} */
  const unitFor = (period) =>
    unit ??
    (fits(period, nowS(), 2 * MONTH_DAYS)
      ? "day"
      : fits(period, nowS(), 3 * YEAR_DAYS)
        ? "month"
        : "year");

  /** The period, or what is wrong with it. @returns {Period | string} */
  function wanted() {
    const period = chosen(onScreen(), nowS());
    if (where?.ids.length === 0) return `The site has no group called ${where.title}`;
    return typeof period === "string" ? period : { ...period, where };
  }

  /** @param {string} part @param {string} text */
  function narrow(part, text) {
    if (part !== wherePart) logFilter = { ...logFilter, zone: "" };
    [wherePart, search] = [part, text];
    update();
  }

  function update() {
    where = whereOf(wherePart, status().zones);
    const period = wanted();
    if (typeof period !== "string") {
      totals.want({ ...period, by: unitFor(period) });
      for (const part of [timeline, storms]) part.want(period);
      log.want({ ...period, ...logFilter });
      const parts = [period.startS, period.endS, unit, ...(where ? [where.part] : [])];
      if (choice || unit || where || location.hash.includes("="))
        history.replaceState(null, "", `#history/${parts.join("/")}`);
    }
    draw();
  }

  /** @param {Period} period */
  function tools(period) {
    /** @param {string} words @param {string} href @param {number} days */
    const upTo = (words, href, days) =>
      fits(period, nowS(), days)
        ? link(words, href)
        : h("button", { disabled: true }, [words, h("small", ` up to ${days} days`)]);
    const csv = (/** @type {string} */ name) => address(`/api/v1/history/${name}.csv`, period);
    return h("div", { class: "buttons", role: "group", "aria-label": "This period" }, [
      upTo("Replay", replayAddress(period), LONGEST_REPLAY_DAYS),
      upTo("Report", address("/report", period), LONGEST_REPLAY_DAYS),
      upTo("Log CSV", csv("log"), YEAR_DAYS),
      upTo("Strikes CSV", csv("strikes"), MONTH_DAYS),
      upTo("Field CSV", csv("field"), MONTH_DAYS),
    ]);
  }

  /** @param {NonNullable<typeof totals.shown>} shown */
  function totalsPanel(shown) {
    const { by } = shown.key;
    const units = UNITS.map((one) =>
      button(
        sentence(one),
        () => {
          unit = one;
          update();
        },
        { "aria-pressed": one === by },
      ),
    );
    const buttons = [
      h("div", { class: "segments", role: "group", "aria-label": "Totals by" }, units),
      link("Print", address("/totals", shown.key, { by })),
      link("Totals CSV", address("/api/v1/history/totals.csv", shown.key, { by })),
    ];
    const body = whenReady(shown, (data) =>
      isOfMany(shown.key)
        ? longestStopped(data, (zone) => narrow(partFor({ zone }), ""))
        : totalsTables(data, by, zoneId, (id) => {
            zoneId = id;
            draw();
          }),
    );
    return panel("totals", "Totals", buttons, body);
  }

  /** @param {NonNullable<typeof log.shown>} shown */
  function logPanel(shown) {
    const { part, zone } = shown.key;
    /** @param {string} label @param {"part" | "zone"} name @param {string[][]} options */
    function select(label, name, options) {
      /** @param {Event} event */
      function onChange({ target }) {
        logFilter = { ...logFilter, [name]: /** @type {HTMLSelectElement} */ (target).value };
        update();
      }
      const listed = options.map(([value, text]) =>
        h("option", { key: value, value, selected: value === shown.key[name] }, text),
      );
      return h("select", { key: name, "aria-label": label, onChange }, listed);
    }
    /** @type {Schema["SiteTotals"] | undefined} */
    const known = dataOf(totals.shown);
    const zones = new Map(
      isOfMany(shown.key) ? [] : known?.zones.map(({ id, title }) => [id, title]),
    );
    // The chosen zone stays named, also in a period that did not have it.
    if (zone && !zones.has(zone)) zones.set(zone, zone);
    const parts = Object.keys(LOG_PARTS).map((name) => [name, name]);
    const filters = [
      select("Lines of the log", "part", parts),
      (zones.size > 1 || zone !== "") &&
        select("Zone of the log", "zone", [["", "All zones"], ...zones]),
    ];
    const body = whenReady(shown, (lines) => [
      lines.length >= MOST_LISTED &&
        h("p", { class: "aside" }, `The last ${MOST_LISTED} lines. The CSV has them all.`),
      logTable(lines, part !== "Everything" || zone !== ""),
    ]);
    return panel("log", "Log", filters, body);
  }

  /** @param {Period} period */
  function lists(period) {
    if (!fits(period, nowS(), YEAR_DAYS))
      return [h("p", { class: "aside" }, "Choose a year or less to see its storms and its log")];
    return [
      storms.shown &&
        panel(
          "storms",
          "Storms",
          [],
          whenReady(storms.shown, (all) => stormTable(all, nowS(), where)),
        ),
      log.shown && logPanel(log.shown),
    ];
  }

  function draw() {
    if (signal.aborted) return;
    const [period, { zones }] = [wanted(), status()];
    const form = periodForm(onScreen(), nowS(), (next) => {
      choice = next;
      update();
    });
    /** @param {Child[]} top @param {Child[]} below */
    const sheet = (top, below) =>
      h("div", { class: "sheet history" }, [
        h("div", { class: "panel period" }, [
          (where || needsFinding(zones)) && whereForm(where, zones, search, narrow),
          ...form,
          ...top,
        ]),
        ...below,
      ]);
    render(
      typeof period === "string"
        ? sheet([h("p", { class: "problem", role: "alert" }, period)], [])
        : sheet(
            [
              fits(period, nowS(), YEAR_DAYS) &&
                timeline.shown &&
                h("div", { id: "timeline" }, [whenReady(timeline.shown, overview)]),
              tools(period),
            ],
            [totals.shown && totalsPanel(totals.shown), ...lists(period)],
          ),
      element,
    );
  }

  return {
    go(from, to, by, part = "") {
      wherePart = part;
      const period = periodOf(from, to);
      choice = period && choiceOf(period);
      unit = UNITS.find((one) => one === by);
      update();
    },
    // The usual period moves on at the site's midnight, by the hub's clock.
    show() {
      if (today === day(nowS())) return;
      today = day(nowS());
      update();
    },
    siteChanged() {
      const period = choice && chosen(choice, nowS());
      if (period && typeof period !== "string") choice = choiceOf(period);
      update();
    },
  };
};
export default historyView;
