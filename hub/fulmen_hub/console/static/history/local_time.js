// The site's calendar and clocks, through the nights on which they change.
import { day, toInput } from "../shared/site.js";
import { seconds } from "../shared/words.js";

export const DAY_S = 86_400;

/** How far the site's clocks are ahead of UTC. @param {number} timeS */
const offsetS = (timeS) => seconds(`${toInput(timeS)}Z`) - Math.floor(timeS / 60) * 60;

/** Such as UTC-04:00. @param {number} timeS */
export function offset(timeS) {
  const aheadS = offsetS(timeS);
  return `UTC${aheadS < 0 ? "-" : "+"}${new Date(Math.abs(aheadS) * 1000).toISOString().slice(11, 16)}`;
}

/** Empty, unless the clocks change so near that a time could be misread. @param {number} timeS */
export const offsetNearChange = (timeS) =>
  offsetS(timeS - DAY_S / 2) === offsetS(timeS + DAY_S / 2) ? "" : ` ${offset(timeS)}`;

/** @param {number} asUtcS What the site's clocks show, read as if it were UTC. */
const candidates = (asUtcS) => [
  ...new Set([-DAY_S, DAY_S].map((awayS) => asUtcS - offsetS(asUtcS + awayS))),
];

/**
 * When the site's clocks showed this: twice if they went back over it, and never if they skipped it.
 * @param {string} text The value of a datetime-local input.
 */
export const timesShowing = (text) =>
  candidates(seconds(`${text}Z`)).filter((timeS) => toInput(timeS) === text);

/**
 * When a day began at the site. Months count from 1, and both months and days may overflow.
 * @param {number} year @param {number} month @param {number} date
 */
export function dayStartS(year, month, date) {
  const midnight = new Date(Date.UTC(year, month - 1, date)).toISOString().slice(0, 16);
  return timesShowing(midnight)[0] ?? Math.max(...candidates(seconds(`${midnight}Z`)));
}

/** The site's year, month and day of the month. @param {number} timeS */
export const dateOf = (timeS) => toInput(timeS).slice(0, 10).split("-").map(Number);

/** A day and a time that cannot be misread. @param {number} timeS @param {(timeS: number) => string} time */
export const stamp = (timeS, time) => `${day(timeS)}, ${time(timeS)}${offsetNearChange(timeS)}`;
