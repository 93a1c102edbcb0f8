// The period on screen, and the form that chooses it.
import { button, h } from "../shared/dom.js";
import { DAY_S, offset, site, timesShowing, toInput } from "../shared/site.js";
import { iso } from "../shared/words.js";
import { dateOf, dayStartS } from "./calendar.js";

/**
 * It may end in the future, and then reaches to now. Without `where` it is of the whole site.
 * @typedef {{ startS: number, endS: number, where?: import("./where.js").Where }} Period
 */
/** What an input holds, and the time that it means if it means one. @typedef {{ text: string, timeS?: number }} End */
/** @typedef {{ from: End, to: End }} Choice */

const EARLIEST = "1971-01-01T00:00";
const LATEST = "2999-01-01T00:00";
export const USUAL = "30 days";

/** The first day of each period and the day after its last. @type {Record<string, (...today: number[]) => number[][]>} */
// biome-ignore format: a table
const SHORTCUTS = {
  Today: (y, m, d) => [[y, m, d], [y, m, d + 1]],
  "7 days": (y, m, d) => [[y, m, d - 6], [y, m, d + 1]],
  [USUAL]: (y, m, d) => [[y, m, d - 29], [y, m, d + 1]],
  "This month": (y, m) => [[y, m, 1], [y, m + 1, 1]],
  "Last month": (y, m) => [[y, m - 1, 1], [y, m, 1]],
  "This year": (y) => [[y, 1, 1], [y + 1, 1, 1]],
  "Last year": (y) => [[y - 1, 1, 1], [y, 1, 1]],
};

/** @param {string} name @param {number} nowS @returns {Period} */
export function shortcut(name, nowS) {
  const [startS, endS] = SHORTCUTS[name](...dateOf(nowS)).map(([y, m, d]) => dayStartS(y, m, d));
  return { startS, endS };
}

/** @param {Period} period */
export const asQuery = ({ startS, endS, where }) => ({
  from: iso(startS),
  to: iso(endS),
  zone: where?.ids,
});

/** As the hub judges it. @param {Period} period @param {number} nowS @param {number} days */
export const fits = ({ startS, endS }, nowS, days) =>
  Math.min(endS, nowS) - startS <= days * DAY_S + 3600;

/** The period in an address, if that holds one. @param {string} [from] @param {string} [to] */
export function periodOf(from, to) {
  const [startS, endS] = [Number(from), Number(to)];
  return startS > 0 && startS < endS && endS < Date.parse(LATEST) / 1000 ? { startS, endS } : null;
}

/** @param {Period} period @returns {Choice} */
export const choiceOf = ({ startS, endS }) => ({
  from: { text: toInput(startS), timeS: startS },
  to: { text: toInput(endS), timeS: endS },
});

/** @param {string} text */
const isWhole = (text) => text.length === LATEST.length && text >= EARLIEST && text <= LATEST;

/** The period, or why the choice is none. @param {Choice} choice @param {number} nowS */
export function chosen({ from, to }, nowS) {
  if (from.timeS === undefined || to.timeS === undefined) {
    const { text } = from.timeS === undefined ? from : to;
    return isWhole(text)
      ? `There was no ${text.slice(11)} on that day, since the clocks went forward`
      : "Give a whole date and time at each end";
  }
  if (from.timeS >= Math.min(to.timeS, nowS + 1))
    return "The period must start before it ends, and before now";
  return { startS: from.timeS, endS: to.timeS };
}

/** @param {Event} event */
const typed = (event) => /** @type {HTMLInputElement} */ (event.target).value;

/** @param {"From" | "To"} label @param {End} end @param {(end: End) => void} change */
function endInput(label, { text, timeS }, change) {
  const timesS = (/** @type {string} */ shown) => (isWhole(shown) ? timesShowing(shown) : []);
  const twice = timesS(text);
  return h("div", { class: "buttons" }, [
    h("label", [
      h("span", label),
      h("input", {
        type: "datetime-local",
        min: EARLIEST,
        max: LATEST,
        value: text,
        // Of a time that came twice, the one that makes the period longer.
        onInput: (/** @type {Event} */ event) =>
          change({ text: typed(event), timeS: timesS(typed(event)).at(label === "To" ? -1 : 0) }),
      }),
    ]),
    twice.length > 1 &&
      h(
        "select",
        {
          "aria-label": `${label}: which ${text.slice(11)}`,
          onChange: (/** @type {Event} */ event) => change({ text, timeS: +typed(event) }),
        },
        twice.map((oneS, index) =>
          h(
            "option",
            { value: oneS, selected: oneS === timeS },
            `${index ? "Second" : "First"} ${text.slice(11)}, ${offset(oneS)}`,
          ),
        ),
      ),
  ]);
}

/**
 * Every change is given to `choose` at once, so the form never shows another period than the page.
 * @param {Choice} choice @param {number} nowS @param {(choice: Choice) => void} choose
 */
export function periodForm(choice, nowS, choose) {
  const shortcuts = Object.keys(SHORTCUTS).map((name) => {
    const period = shortcut(name, nowS);
    const same = period.startS === choice.from.timeS && period.endS === choice.to.timeS;
    return button(name, () => choose(choiceOf(period)), { "aria-pressed": same });
  });
  return [
    h("div", { class: "buttons", role: "group", "aria-label": "Period" }, shortcuts),
    h("div", { class: "buttons ends" }, [
      endInput("From", choice.from, (from) => choose({ ...choice, from })),
      endInput("To", choice.to, (to) => choose({ ...choice, to })),
      h("span", { class: "aside" }, `Times are in ${site.time_zone}`),
    ]),
  ];
}
