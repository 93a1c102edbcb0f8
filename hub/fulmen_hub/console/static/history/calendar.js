// The site's calendar.
import { comesTwice, DAY_S, day, fromInput, offset, offsetS, toInput } from "../shared/site.js";

/**
 * When a day began at the site. Months count from 1, and both months and days may overflow.
 * @param {number} year @param {number} month @param {number} date
 */
export const dayStartS = (year, month, date) =>
  fromInput(new Date(Date.UTC(year, month - 1, date)).toISOString().slice(0, 16));

/** The site's year, month and day of the month. @param {number} timeS */
export const dateOf = (timeS) => toInput(timeS).slice(0, 10).split("-").map(Number);

/**
 * A day and a time, with its offset if the clocks change so near that a length could be misread.
 * @param {number} timeS @param {(timeS: number) => string} time
 */
export function stamp(timeS, time) {
  const near = offsetS(timeS - DAY_S / 2) !== offsetS(timeS + DAY_S / 2);
  return `${day(timeS)}, ${time(timeS)}${near && !comesTwice(timeS) ? ` ${offset(timeS)}` : ""}`;
}
