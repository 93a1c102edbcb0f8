// @ts-nocheck
// Charts over time: a mill's field, and how near the lightning is.
import { get } from "./api.js";
import { colour } from "./dom.js";
import { inUnit, minute, second, site } from "./site.js";
import { iso, kilovolts } from "./words.js";

const STEPS = 240;

const least = (key) => Math.min(...site.zones.map((zone) => zone[key]));
const most = (key) => Math.max(...site.zones.map((zone) => zone[key]));

const stepFor = ({ startS, endS }) => Math.ceil((endS - startS) / STEPS / 15) * 15;

export function caption(figure, words, problem) {
  figure.querySelector("figcaption").textContent = problem ? `${words}: ${problem.message}` : words;
  figure.classList.toggle("stale", Boolean(problem));
}

async function draw(figure, { startS, endS, cursorS }, { yAxis, series, limits, say }) {
  const { echarts } = await import("/lib/echarts/index.js");
  const element = figure.querySelector(".chart");
  if (!element.clientWidth) return;
  let chart = echarts.getInstanceByDom(element);
  if (!chart) {
    chart = echarts.init(element);
    new ResizeObserver(() => (element.isConnected ? chart.resize() : chart.dispose())).observe(
      element,
    );
  }
  const line = (where, name, type) => ({
    ...where,
    lineStyle: { color: colour(name), type, width: 1 },
  });
  const marks = limits.map(([value, level]) => line({ yAxis: value }, level, "dashed"));
  if (cursorS) marks.push(line({ xAxis: cursorS * 1000 }, "ink", "solid"));
  series[0].markLine = { silent: true, symbol: "none", label: { show: false }, data: marks };
  const axisLabel = { fontSize: 11, color: colour("muted"), hideOverlap: true };
  chart.setOption({
    animation: false,
    textStyle: { fontFamily: "Roboto, sans-serif" },
    grid: { left: 40, right: 16, top: 10, bottom: 24 },
    tooltip: {
      trigger: "axis",
      renderMode: "richText",
      formatter: ([{ value }]) => `${second(value[0] / 1000)}\n${say(value)}`,
    },
    xAxis: {
      type: "time",
      splitNumber: 4,
      min: startS * 1000,
      max: endS * 1000,
      axisLine: { onZero: false, lineStyle: { color: colour("line") } },
      axisLabel: { ...axisLabel, margin: 10, formatter: (ms) => minute(ms / 1000) },
    },
    yAxis: {
      ...yAxis,
      splitNumber: 3,
      axisLabel,
      splitLine: { lineStyle: { color: colour("line"), opacity: 0.6 } },
    },
    series,
  });
}

/** Rows are [startS, lowest, highest]. The line breaks wherever readings are missing. */
export function drawField(figure, span, rows) {
  const gapS = Math.max(1.5 * stepFor(span), 90);
  const broken = rows.flatMap((row, index) =>
    row[0] - rows[index - 1]?.[0] > gapS ? [[row[0] - 1, NaN, NaN], row] : [row],
  );
  const trace = (value) => ({
    type: "line",
    symbol: "none",
    lineStyle: { color: colour("trace"), width: 1.5 },
    data: broken.map(([timeS, low, high]) => [timeS * 1000, value(low, high) / 1000, low, high]),
  });
  const stack = { stack: "range", stackStrategy: "all" };
  const warning = least("warning_field_v_per_m") / 1000;
  return draw(figure, span, {
    yAxis: {
      min: ({ min }) => (min > -warning ? -Math.ceil(warning) : null),
      max: ({ max }) => (max < warning ? Math.ceil(warning) : null),
    },
    series: [
      { ...trace((low) => low), ...stack },
      {
        ...trace((low, high) => high - low),
        ...stack,
        areaStyle: { color: colour("trace"), opacity: 0.25 },
      },
    ],
    limits: [
      [warning, "warning"],
      [-warning, "warning"],
    ],
    say: ([, , low, high]) =>
      Number.isNaN(low) ? "No readings" : `${kilovolts(low)} to ${kilovolts(high)} kV/m`,
  });
}

export function drawApproach(figure, span, strikes) {
  const stepS = stepFor(span);
  const far = Math.ceil(inUnit(1.25 * most("watch_radius_km")) / 5) * 5;
  const nearest = new Map();
  for (const strike of strikes) {
    const step = Math.floor(strike[0] / stepS);
    if (!(nearest.get(step)?.[5] < strike[5])) nearest.set(step, strike);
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
      [inUnit(most("warning_radius_km")), "warning"],
      [inUnit(most("watch_radius_km")), "watch"],
    ],
    say: ([, away]) => `${away.toFixed(1)} ${site.distance_unit}`,
  });
}

/** A moving window of field readings, of which only the end is fetched again. */
export class FieldTrace {
  rows = [];

  constructor(query = {}) {
    this.query = query;
  }

  async update(span) {
    const stepS = stepFor(span);
    const fromS = Math.max(span.startS, (this.rows.at(-1)?.[0] ?? 0) - 4 * stepS);
    const { rows } = await get("history/field", {
      ...this.query,
      from: iso(fromS),
      to: iso(span.endS),
      step_s: stepS,
    });
    this.rows = [
      ...this.rows.filter(([timeS]) => timeS >= span.startS && timeS < (rows[0]?.[0] ?? Infinity)),
      ...rows,
    ];
    return this.rows;
  }
}
