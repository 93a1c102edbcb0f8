// Charts over time: a mill's field, and how near the lightning is.
/** @import { Field, Span } from "./field.js" */
import { $, colour } from "./dom.js";
import { stepFor } from "./field.js";
import { inUnit, minute, second, site } from "./site.js";
import { kilovolts } from "./words.js";

/**
 * @param {Span} span
 * @param {"warning_field_v_per_m" | "warning_radius_km" | "watch_radius_km"} key
 */
const limitsOf = ({ zones = site.zones }, key) => zones.map((zone) => zone[key]);

/**
 * A chart with a problem fades, and its caption gives the cause.
 * @param {HTMLElement} figure @param {string} words
 * @param {{ message: string } | "" | false | null} [problem]
 */
export function caption(figure, words, problem) {
  $("figcaption", figure).textContent = problem ? `${words}: ${problem.message}` : words;
  figure.classList.toggle("stale", Boolean(problem));
}

// Separate imports may finish in any order, and an older drawing would then cover a newer one.
/** @type {Promise<typeof import("/lib/echarts/index.js")> | undefined} */
let library;

/** @param {HTMLElement} element */
async function chartIn(element) {
  library ??= import("/lib/echarts/index.js");
  // A browser never tries a failed import again.
  const { echarts } = await library.catch(() => ({ echarts: null }));
  if (!echarts) element.textContent = "Reload the page to see this chart.";
  if (!echarts || !element.clientWidth) return null;
  const known = echarts.getInstanceByDom(element);
  if (known) return known;
  const chart = echarts.init(element);
  const watcher = new ResizeObserver(() => {
    if (element.isConnected) return chart.resize();
    watcher.disconnect();
    chart.dispose();
  });
  watcher.observe(element);
  return chart;
}

/**
 * Shading for the times that lack data. A gap's edges are drawn, so the shortest still shows.
 * @param {Span} span @param {number[][]} gaps @param {string} words @param {number} opacity
 */
const shaded = ({ startS, endS }, gaps, words, opacity) =>
  gaps.map(([fromS, toS]) => [
    {
      xAxis: Math.max(fromS, startS) * 1000,
      name: toS - Math.max(fromS, startS) > (endS - startS) / 4 ? words : "",
      itemStyle: { color: colour("muted"), opacity, borderColor: colour("muted"), borderWidth: 1 },
    },
    { xAxis: Math.min(toS, endS) * 1000 },
  ]);

/**
 * @param {HTMLElement} figure @param {Span} span
 * @param {{
 *   yAxis: object, series: object[], limits: [number, string][], shades: object[][],
 *   say: (value: number[]) => string,
 * }} drawing
 */
async function draw(figure, { startS, endS, cursorS }, { yAxis, series, limits, shades, say }) {
  const chart = await chartIn($(".chart", figure));
  /** @param {object} where @param {string} name @param {string} type */
  const line = (where, name, type) => ({
    ...where,
    lineStyle: { color: colour(name), type, width: 1 },
  });
  const marks = limits.map(([value, level]) => line({ yAxis: value }, level, "dashed"));
  if (cursorS) marks.push(line({ xAxis: cursorS * 1000 }, "ink", "solid"));
  const label = { position: "insideTop", fontSize: 11, color: colour("ink"), opacity: 1 };
  const overlays = {
    markLine: { silent: true, symbol: "none", label: { show: false }, data: marks },
    markArea: { silent: true, label, data: shades },
  };
  const axisLabel = { fontSize: 11, color: colour("muted"), hideOverlap: true };
  chart?.setOption({
    animation: false,
    textStyle: { fontFamily: "Roboto, sans-serif" },
    grid: { left: 40, right: 16, top: 10, bottom: 24 },
    tooltip: {
      trigger: "axis",
      renderMode: "richText",
      formatter: (/** @type {{ value: number[] }[]} */ [{ value }]) =>
        `${second(value[0] / 1000)}\n${say(value)}`,
    },
    xAxis: {
      type: "time",
      splitNumber: 4,
      min: startS * 1000,
      max: endS * 1000,
      axisLine: { onZero: false, lineStyle: { color: colour("line") } },
      axisLabel: {
        ...axisLabel,
        margin: 10,
        formatter: (/** @type {number} */ ms) => minute(ms / 1000),
      },
    },
    yAxis: {
      ...yAxis,
      splitNumber: 3,
      axisLabel,
      splitLine: { lineStyle: { color: colour("line"), opacity: 0.6 } },
    },
    series: [{ ...series[0], ...overlays }, ...series.slice(1)],
  });
}

/**
 * Points of [time, lowest, highest]. The line runs to the edge of each gap, and breaks there.
 * @param {Span} span @param {Field} field
 */
function fieldPoints({ startS, endS }, { rows, gaps, step_s: stepS }) {
  const edges = [startS, ...gaps.flat(), endS];
  const points = [];
  for (let index = 0; index < edges.length; index += 2) {
    const [fromS, toS] = [edges[index], edges[index + 1]];
    const run = fromS < toS ? rows.filter(([atS]) => atS + stepS > fromS && atS <= toS) : [];
    if (!run.length) continue;
    const within = (/** @type {number} */ timeS) => Math.min(Math.max(timeS, fromS), toS);
    points.push(
      [fromS, ...run[0].slice(1)],
      ...run.map(([atS, low, high]) => [within(atS + stepS / 2), low, high]),
      [toS, ...run[run.length - 1].slice(1)],
      [((edges[index + 2] ?? toS) + toS) / 2, NaN, NaN],
    );
  }
  return points.slice(0, -1);
}

/**
 * Time with no reading is shaded, and more lightly if only some mills lack one.
 * @param {HTMLElement} figure @param {Span} span @param {Field} [field] Without it, bare axes.
 */
export function drawField(figure, span, field) {
  const points = field ? fieldPoints(span, field) : [];
  /** @param {(low: number, high: number) => number} value */
  const trace = (value) => ({
    type: "line",
    symbol: "none",
    stack: "range",
    stackStrategy: "all",
    lineStyle: { color: colour("trace"), width: 1.5 },
    data: points.map(([timeS, low, high]) => [timeS * 1000, value(low, high) / 1000, low, high]),
  });
  const [gaps, incomplete] = [field?.gaps ?? [], field?.incomplete ?? []];
  const partly = incomplete.filter((one) => !gaps.some((gap) => String(gap) === String(one)));
  const warning = Math.min(...limitsOf(span, "warning_field_v_per_m")) / 1000;
  const top = Math.ceil(warning);
  return draw(figure, span, {
    yAxis: {
      min: (/** @type {{ min: number }} */ { min }) => (min <= -warning ? null : -top),
      max: (/** @type {{ max: number }} */ { max }) => (max >= warning ? null : top),
    },
    series: [
      trace((low) => low),
      { ...trace((low, high) => high - low), areaStyle: { color: colour("trace"), opacity: 0.25 } },
    ],
    limits: [
      [warning, "warning"],
      [-warning, "warning"],
    ],
    shades: [...shaded(span, partly, "", 0.12), ...shaded(span, gaps, "No readings", 0.3)],
    say([ms, , low, high]) {
      if (Number.isNaN(low)) return "No readings";
      const lacking = partly.some(([fromS, toS]) => fromS < ms / 1000 && ms / 1000 < toS);
      return `${kilovolts(low)} to ${kilovolts(high)} kV/m${lacking ? "\nNot from every mill" : ""}`;
    },
  });
}

/**
 * @param {HTMLElement} figure @param {Span} span
 * @param {number[][]} strikes Rows as the hub gives them: the time first, and the distance sixth.
 * @param {number[][] | undefined} gaps When strikes may be missing, as [start, end]. Until that
 *   is known, it is all of the span.
 */
export function drawApproach(figure, span, strikes, gaps) {
  const stepS = stepFor(span);
  const warning = inUnit(Math.max(...limitsOf(span, "warning_radius_km")));
  const watch = inUnit(Math.max(...limitsOf(span, "watch_radius_km")));
  const far = Math.ceil((1.25 * watch) / 5) * 5;
  /** @type {Map<number, number[]>} */
  const nearest = new Map();
  for (const strike of strikes) {
    const step = Math.floor(strike[0] / stepS);
    if (strike[5] <= (nearest.get(step)?.[5] ?? Infinity)) nearest.set(step, strike);
  }
  const data = [...nearest.values()].map((strike) => [strike[0] * 1000, inUnit(strike[5])]);
  return draw(figure, span, {
    yAxis: { min: 0, max: far },
    series: [
      {
        type: "scatter",
        symbolSize: 6,
        color: colour("strike-1"),
        data: data.filter(([, away]) => away <= far),
      },
    ],
    limits: [
      [warning, "warning"],
      [watch, "watch"],
    ],
    shades: shaded(span, gaps ?? [[span.startS, span.endS]], "Strikes may be missing", 0.3),
    say: ([, away]) => `${away.toFixed(1)} ${site.distance_unit}`,
  });
}
