// A card for each zone.
/** @import { Reason, Zone } from "../shared/follow.js" */
import { acknowledge, endDrill, mayAct, needsAcknowledging, release } from "../shared/actions.js";
import { button, h } from "../shared/dom.js";
import { idOf } from "../shared/follow.js";
import { chooseZones, followed, isFollowed, toggleFollowing } from "../shared/following.js";
import { advice, drillNotice, icon, lookOf, mainReasons, titleOf, wait } from "../shared/levels.js";
import { deadline, moment, plans } from "../shared/site.js";
import { seconds } from "../shared/words.js";
import { forecasts } from "./forecasts.js";

// With more zones than this, a clear one that nobody follows folds its forecasts away.
const MOST_IN_FULL = 6;

/** @param {Zone} zone @param {number} nowS @param {boolean} live */
function why(zone, nowS, live) {
  /** @param {Reason} reason */
  function item(reason) {
    const { text, hold, until, observed_at: at } = reason;
    if (!hold || !until)
      return h("li", [h("span", text), at && h("time", moment(seconds(at), nowS))]);
    return h("li", { key: hold, class: "hold" }, [
      h("span", `${text} (until ${deadline(seconds(until), nowS)})`),
      live && mayAct() && button("Release hold", () => release(zone.zone, reason)),
    ]);
  }
  const first = mainReasons(zone);
  const rest = zone.reasons.filter((reason) => !first.includes(reason));
  return h("div", { class: "why" }, [
    h("ul", first.map(item)),
    rest.length > 0 &&
      h("details", [
        h("summary", `${rest.length} more ${rest.length > 1 ? "reasons" : "reason"}`),
        h("ul", rest.map(item)),
      ]),
  ]);
}

/** @param {Zone} zone @param {number} nowS */
function waiting(zone, nowS) {
  const { figure, words, leftS } = wait(zone, nowS);
  const dwellS = plans.get(zone.zone)?.dwell_s ?? leftS;
  return h("div", { class: "wait" }, [
    h("strong", { role: "timer" }, figure),
    h("span", words),
    mayAct() && needsAcknowledging(zone) && button("Acknowledge", () => acknowledge(zone.zone)),
    leftS !== undefined && h("progress", { max: dwellS, value: leftS, "aria-hidden": "true" }),
  ]);
}

/** @param {Zone} zone @param {number} nowS */
function footer(zone, nowS) {
  const seen = zone.level !== "clear" && zone.acknowledged;
  const ending = zone.drill && mayAct() && button("End drill", () => endDrill(zone.zone));
  if (!seen && !ending) return null;
  return h("footer", { class: "buttons" }, [
    seen &&
      h(
        "span",
        { class: "aside" },
        `✓ Acknowledged by ${seen.by} at ${moment(seconds(seen.time), nowS)}`,
      ),
    ending,
  ]);
}

/** @param {string} title @param {boolean} on @param {() => void} toggle */
export const star = (title, on, toggle) =>
  button(on ? "★" : "☆", toggle, {
    class: "star",
    title: "Follow",
    "aria-label": `Follow ${title}`,
    "aria-pressed": on,
  });

/** @param {Zone} zone @param {number} nowS @param {boolean} past @param {number} count */
export function card(zone, nowS, past, count) {
  const live = !past && !zone.lost;
  const folded = count > MOST_IN_FULL && zone.level === "clear" && !isFollowed(zone);
  const ahead = live && !zone.brief ? forecasts(zone, nowS) : [];
  return h(
    "article",
    { key: idOf(zone), class: ["zone", "panel", lookOf(zone), { past }], "data-zone": zone.zone },
    [
      h("header", [
        icon(zone.level),
        h("h2", [titleOf(zone), zone.group && h("small", zone.group)]),
        h("strong", { class: "level" }, past ? `was ${zone.level}` : zone.level),
        h("span", past ? "" : advice(zone)),
        h(
          "span",
          { class: "since" },
          zone.since ? `since ${moment(seconds(zone.since), nowS)}` : "",
        ),
        !past && count > 1 && star(titleOf(zone), isFollowed(zone), () => toggleFollowing(zone)),
      ]),
      drillNotice(zone, nowS),
      !past && zone.level !== "clear" && waiting(zone, nowS),
      why(zone, nowS, live),
      zone.mills_only &&
        h("p", { class: "aside" }, "Mills only: a bolt from a distant cloud may come unannounced"),
      live &&
        (folded
          ? h("details", { class: "ahead" }, [h("summary", "Forecasts"), ...ahead])
          : h("div", { class: "ahead" }, ahead)),
      live && footer(zone, nowS),
    ],
  );
}

/**
 * Cards of the past take their titles from the zones themselves, and have no buttons.
 * @param {Zone[]} zones Worst first. @param {number} nowS
 */
export function cards(zones, nowS, past = false) {
  const one = (/** @type {Zone} */ zone) => card(zone, nowS, past, zones.length);
  const own = followed(zones);
  const others = zones.filter((zone) => !isFollowed(zone));
  if (past || zones.length === 1) return h("div", zones.map(one));
  return h("div", [
    h("div", { key: " choose", class: "buttons spread group" }, [
      h("span", own.length ? "Your zones" : "Worst first"),
      button("Follow zones…", () => chooseZones(zones)),
    ]),
    ...own.map(one),
    own.length > 0 &&
      others.length > 0 &&
      h("p", { key: " others", class: "group" }, "Other zones, worst first"),
    ...others.map(one),
  ]);
}
