// One station's field and signs of lightning, over the last hours.
/** @import { Schema } from "types/api" */
/** @import { Field, Span } from "../shared/field.js" */
/** @import { Loaded } from "../shared/keyed.js" */
import { get } from "../shared/api.js";
import { drawField } from "../shared/charts.js";
import { $, button, h, render, row, table } from "../shared/dom.js";
import { loadField } from "../shared/field.js";
import { dataOf, Keyed, whenReady } from "../shared/keyed.js";
import { distance, second, site } from "../shared/site.js";
import { duration, iso, kilovolts, seconds } from "../shared/words.js";

/**
 * @typedef {{ station: string, hours: number }} Key
 * @typedef {{ span: Span, field?: Field, signs: Schema["DetectionRow"][] }} Past
 */

const WINDOWS_H = [1, 6, 24];
const EVERY_MS = 3000;
const GAPS_LISTED = 3;
/** @type {Record<string, (sign: Schema["DetectionRow"]) => string>} */
const SIGNS = {
  step: ({ value }) => `The field stepped by ${kilovolts(value)} kV/m`,
  thunder: ({ value }) => `Thunder, with a score of ${value.toFixed(2)}`,
  sferic: ({ value }) => `A sferic, with a score of ${value.toFixed(2)}`,
  range: ({ range_km: km }) => `Flash and thunder, ${distance(km ?? 0)} away`,
  report: ({ range_km: km }) => `Its detector reports lightning ${distance(km ?? 0)} away`,
  anomaly: () => "The field began to behave unusually",
};

/** @param {string} name */
const hasMill = (name) => site.stations.some((station) => station.name === name && station.mill);

/** The latest gaps in words, for those who cannot see the chart's shading. @param {Past} past */
function gapsOf({ span, field }) {
  const gaps = (field?.gaps ?? []).map(([fromS, toS]) => {
    const [fromStart, toEnd] = [fromS <= span.startS + 1, toS >= span.endS - 1];
    if (toEnd) return fromStart ? "in this time" : `since ${second(fromS)}`;
    if (fromStart) return `before ${second(toS)}`;
    return `for ${duration(toS - fromS)} from ${second(fromS)}`;
  });
  const lines = gaps.slice(-GAPS_LISTED).map((gap) => h("li", `No readings ${gap}`));
  const more = gaps.length > GAPS_LISTED && h("li", `${gaps.length} gaps in all`);
  return gaps.length > 0 && h("ul", { id: "gaps", class: "aside" }, [...lines.reverse(), more]);
}

/** @param {Past} past */
function signsOf({ signs }) {
  if (!signs.length) return h("p", { class: "aside" }, "None in this time");
  const rows = signs.map((sign) =>
    row([
      second(seconds(sign.time)),
      SIGNS[sign.kind]?.(sign) ?? sign.kind,
      sign.clip && h("a", { href: sign.clip, target: "_blank" }, "Listen"),
    ]),
  );
  return table(["Time", "What", ""], rows);
}

/**
 * Makes the panel, which the view places. `open` shows a station in it, or none.
 * @param {import("../views.js").Page} page
 */
export function stationDetail({ signal, status }) {
  const element = Object.assign(document.createElement("div"), { id: "station" });
  let hours = WINDOWS_H[0];
  /** @param {number} length In hours. */
  const last = (length) => ({ startS: status().timeS - 3600 * length, endS: status().timeS });

  /** @type {Keyed<Key | null, Past | null>} */
  const past = new Keyed({
    signal,
    everyMs: EVERY_MS,
    async load(key, { signal, before }) {
      if (!key) return null;
      const [{ station }, span] = [key, last(key.hours)];
      const [field, signs] = await Promise.all([
        hasMill(station) ? loadField(span, { station, signal, before: before?.field }) : undefined,
        get("history/detections", { station, from: iso(span.startS) }, { signal }),
      ]);
      return { span, field, signs };
    },
    draw: (shown) =>
      shown.key ? draw(/** @type {Loaded<Key, Past>} */ (shown)) : render(null, element),
  });

  /** @param {string | undefined} station */
  const open = (station) => past.want(station ? { station, hours } : null);

  /** @param {Loaded<Key, Past>} shown */
  function draw(shown) {
    const { station } = shown.key;
    const data = dataOf(shown);
    const windows = WINDOWS_H.map((length) => {
      const choose = () => {
        hours = length;
        open(station);
      };
      return button(`${length} h`, choose, { "aria-pressed": length === shown.key.hours });
    });
    const title = `Electric field at ${station}, kV/m`;
    render(
      h("div", [
        h("div", { class: "buttons spread" }, [h("h2", station), ...windows]),
        hasMill(station) &&
          h("figure", { id: "trace" }, [
            h("figcaption", title),
            h("div", { class: "chart", role: "img", "aria-label": title }),
          ]),
        whenReady(shown, (ready) => [
          gapsOf(ready),
          h("div", { id: "signs" }, [h("h3", `Signs of lightning at ${station}`), signsOf(ready)]),
        ]),
      ]),
      element,
    );
    if (hasMill(station)) drawField($("#trace", element), data?.span ?? last(hours), data?.field);
  }

  return { element, open };
}
