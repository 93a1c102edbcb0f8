// The electric field over a moving window, with its gaps. Only what may have changed is fetched.
/** @import { Schema } from "types/api" */
import { get } from "./api.js";
import { iso } from "./words.js";

const STEPS = 240;
// The hub may move stored readings to truer times, which a cursor does not show.
const WHOLE_EVERY_S = 300;

/**
 * @typedef {{ startS: number, endS: number, cursorS?: number, zones?: Schema["ZonePlan"][] }} Span
 *   A chart draws the limits of `zones`, which are today's by default.
 * @typedef {Schema["FieldRange"] & { wholeAtS: number }} Field
 */

/** @param {Span} span */
export const stepFor = ({ startS, endS }) => Math.ceil((endS - startS) / STEPS / 15) * 15;

/**
 * The field at one station, or over all mills. `before` is the last answer for the same window.
 * @param {Span} span
 * @param {{ station?: string, before?: Field, signal?: AbortSignal }} given
 * @returns {Promise<Field>}
 */
export async function loadField(span, { station, before, signal } = {}) {
  const stepS = stepFor(span);
  const usable = before?.step_s === stepS && Math.abs(span.endS - before.wholeAtS) < WHOLE_EVERY_S;
  const old = usable ? before : undefined;
  const period = { from: iso(span.startS), to: iso(span.endS) };
  const query = { ...period, station, step_s: stepS, after: old?.cursor };
  const news = await get("history/field", query, { signal });
  if (!old) return { ...news, wholeAtS: span.endS };

  /** @param {"gaps" | "incomplete"} kind @returns {[number, number][]} */
  function joined(kind) {
    const kept = old?.[kind].filter(([fromS, toS]) => fromS < news.start_s && toS > span.startS);
    /** @type {[number, number][]} */
    const spans = (kept ?? []).map(([fromS, toS]) => [fromS, Math.min(toS, news.start_s)]);
    for (const [fromS, toS] of news[kind]) {
      const last = spans.at(-1);
      if (last && fromS <= last[1]) last[1] = toS;
      else spans.push([fromS, toS]);
    }
    return spans;
  }
  const kept = old.rows.filter(([atS]) => atS + stepS > span.startS && atS + stepS <= news.start_s);
  return {
    ...news,
    wholeAtS: old.wholeAtS,
    rows: [...kept, ...news.rows],
    gaps: joined("gaps"),
    incomplete: joined("incomplete"),
  };
}
