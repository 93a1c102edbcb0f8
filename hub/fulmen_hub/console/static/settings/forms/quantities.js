// Distances, times and fields, which the settings hold as text with a unit, such as "10 mi".
/**
 * @import { Draft } from "./draft.js"
 * @typedef {{ sizes: Record<string, number>, units: string[] }} Measure
 *   `sizes` has each unit in the hub's own. `units` are those offered, the usual one first.
 */
import { h } from "../../shared/dom.js";
import { KM_PER_UNIT } from "../../shared/words.js";
import { field, select, textInput } from "./fields.js";

const NUMBER = /^(\d+\.?\d*|\.\d+)$/;
const KM = { ...KM_PER_UNIT, m: 0.001, ft: 0.0003048 };
const SECONDS = { s: 1, min: 60, h: 3600, d: 86_400 };
// hub.toml may spell a unit out.
const SPELLED = {
  km: /^kilomet/,
  m: /^met/,
  mi: /^mile/,
  s: /^sec/,
  min: /^min/,
  h: /^h/,
  d: /^d/,
};

/** @param {string} unit The site's. @returns {Measure} */
export const distances = (unit) => ({ sizes: KM, units: [unit, unit === "mi" ? "ft" : "m"] });
/** For the size of a zone. @param {string} unit @returns {Measure} */
export const shortDistances = (unit) => ({ sizes: KM, units: distances(unit).units.toReversed() });
/** @param {string[]} units @returns {Measure} */
export const times = (...units) => ({ sizes: SECONDS, units });
/** @type {Measure} */
export const FIELDS = { sizes: { "V/m": 1, "kV/m": 1000 }, units: ["kV/m", "V/m"] };

/** @param {string} text @param {Measure} measure */
function parts(text, { sizes, units }) {
  const [, number, word] = /^\s*([\d.]*)\s*(.*?)\s*$/.exec(text.toLowerCase()) ?? [];
  const spelled = Object.entries(SPELLED).find(([, pattern]) => pattern.test(word))?.[0];
  const unit = Object.keys(sizes).find((one) => one.toLowerCase() === word) ?? spelled;
  return { number, unit: unit ?? units[0] };
}

/** In the hub's own unit. @param {string} text @param {Measure} measure */
export function amount(text, measure) {
  const { number, unit } = parts(text, measure);
  return Number(number) * measure.sizes[unit];
}

/** @param {number} size In the hub's own unit. @param {Measure} measure */
const numberIn = (size, { sizes, units }, unit = units[0]) => +(size / sizes[unit]).toPrecision(4);

/** In the measure's usual unit. @param {string} text @param {Measure} measure */
export const said = (text, measure) =>
  `${numberIn(amount(text, measure), measure)} ${measure.units[0]}`;

/** The hub gives its limits in its own units. @param {string} message @param {Measure} measure */
function inUnits(message, measure) {
  const size = (/** @type {string} */ number) =>
    `${numberIn(+number, measure)} ${measure.units[0]}`;
  return message
    .replace(/([\d.]+) km$/, (_, number) => size(number))
    .replace(
      /^Input should be (.+?) ([\d.]+)$/,
      (_, how, number) => `Must be ${how} ${size(number)}`,
    );
}

/**
 * An empty field shows `usual`, which is what the hub then takes. `value` and `change` are for a
 * quantity that is not a key of the draft itself.
 * @param {Draft} draft @param {string} key @param {string} label @param {Measure} measure
 * @param {{
 *   usual?: string, hint?: string, value?: string, change?: (value: string | undefined) => void,
 * }} [options]
 */
export function quantityField(draft, key, label, measure, options = {}) {
  const { usual, hint = "", value = draft.get(key), change = (to) => draft.set(key, to) } = options;
  /** @type {{ number: string, unit: string }} */
  const { number, unit } = draft.textFor(key, value) ?? parts(value ?? "", measure);
  /** @param {string} number @param {string} unit */
  function take(number, unit) {
    const text = number.trim() ? `${number.trim()} ${unit}` : undefined;
    draft.keepText(key, text, { number, unit });
    change(text);
  }
  if (draft.errors[key]) draft.errors[key] = inUnits(draft.errors[key], measure);
  const units = [...new Set([...measure.units, unit])].map((one) => [one, one]);
  const control = (/** @type {object} */ marks) =>
    h("div", { class: "quantity" }, [
      textInput(number, (text) => take(text, unit), {
        ...marks,
        inputmode: "decimal",
        placeholder: usual ? numberIn(amount(usual, measure), measure, unit) : "",
      }),
      select(units, unit, (to) => take(number, to), { "aria-label": `Unit of ${label}` }),
    ]);
  return field(draft, key, label, control, {
    hint: usual ? `${hint} Default: ${said(usual, measure).replace(" ", "\u00a0")}.` : hint,
    flaw: value && !NUMBER.test(number.trim()) && "Write only a number, such as 1500 or 1.5",
  });
}
