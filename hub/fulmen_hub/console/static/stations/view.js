// @ts-nocheck
// Stations and feeds: their health, and one station's field and detections.
import { mayAct } from "../shared/actions.js";
import { get, keepUp } from "../shared/api.js";
import { caption, drawField, FieldTrace } from "../shared/charts.js";
import { $, button, h, render, row, table } from "../shared/dom.js";
import { distance, moment, second, site } from "../shared/site.js";
import { duration, iso, kilovolts, percent, seconds, sentence } from "../shared/words.js";
import { putBack, takeOut } from "./take_out.js";

const WINDOWS_H = [1, 6, 24];
const SIGNS = {
  step: ({ value }) => `The field stepped by ${kilovolts(value)} kV/m`,
  thunder: ({ value }) => `Thunder, with a score of ${value.toFixed(2)}`,
  sferic: ({ value }) => `A sferic, with a score of ${value.toFixed(2)}`,
  range: ({ range_km: km }) => `Flash and thunder, ${distance(km)} away`,
  report: ({ range_km: km }) => `Its detector reports lightning ${distance(km)} away`,
  anomaly: () => "The field behaves unusually",
};

const none = () => h("span", { class: "none" }, "–");

function health(source, outages, nowS) {
  const out = outages.map(
    ([what, until]) => `${what} is out of service until ${moment(seconds(until), nowS)}`,
  );
  const problems = [
    ...out,
    ...source.problems.filter((text) => !(out.length && text.endsWith("out of service"))),
  ];
  const notes = Object.entries(source.relays).map(
    ([name, safe]) => `relay ${name} ${safe ? "energised" : "dropped"}`,
  );
  if (source.backlog > 100) notes.push(`${source.backlog} messages waiting`);
  return h("div", [
    ...(problems.length
      ? problems.map((text) => h("p", { class: "trouble" }, `⚠ ${text}`))
      : [h("p", "Working")]),
    h("small", notes.join(", ")),
  ]);
}

function sourceTable({ sources, out_of_service_until: out, time }, chosen, nowS) {
  const thenS = seconds(time);
  const rows = Object.entries(sources)
    .sort(([, a], [, b]) => Boolean(b.problems.length) - Boolean(a.problems.length))
    .map(([name, source]) => {
      const outages = Object.entries(out).filter(([what]) => what.split("/")[0] === name);
      const kind = site.feeds[name];
      const change = outages.length
        ? button("Put back", () => Promise.all(outages.map(([what]) => putBack(what))))
        : button("Take out…", () => takeOut(name, nowS));
      return row(
        [
          kind
            ? h("span", [name, h("small", ` (feed of ${kind})`)])
            : h("a", { href: `#stations/${name}` }, name),
          health(source, outages, thenS),
          source.field_v_per_m === null ? none() : `${kilovolts(source.field_v_per_m)} kV/m`,
          source.probability === null ? none() : `${percent(source.probability)} in 15 min`,
          source.heard ? `${duration(thenS - seconds(source.heard))} ago` : "never",
          mayAct() && (!kind || kind === "strikes") && change,
        ],
        { key: name, class: { chosen: name === chosen }, "data-source": name },
      );
    });
  return table(["Station or feed", "Health", "Field", "Chance of a stroke", "Heard", ""], rows);
}

/** @type {import("../views.js").View} */
const stationsView = ({ element, signal, status }) => {
  const shown = () => !signal.aborted;
  render(
    h("div", { id: "stations" }, [
      h("div", { id: "sources", class: "panel" }),
      h("div", { id: "station" }, [
        h("figure", { id: "trace", class: "panel" }, [
          h("figcaption"),
          h("div", { class: "chart" }),
        ]),
        h("div", { id: "signs", class: "panel" }),
      ]),
    ]),
    element,
  );
  let chosen = site.stations[0]?.name;
  let hours = WINDOWS_H[0];
  let trace;
  const title = () => `Electric field at ${chosen}, kV/m`;
  $("#station").hidden = !chosen;

  async function updateTable() {
    if (!shown()) return;
    render(
      sourceTable(await get("map", {}, { timeoutMs: 8000, signal }), chosen, () => status().timeS),
      $("#sources"),
    );
  }

  async function updateStation() {
    if (!shown() || !chosen || !status().timeS) return;
    const span = { startS: status().timeS - 3600 * hours, endS: status().timeS };
    const mine = trace;
    const [rows, signs] = await Promise.all([
      mine.update(span),
      get("history/detections", { station: chosen, from: iso(span.startS) }),
    ]);
    if (mine !== trace) return;
    caption($("#trace"), title());
    await drawField($("#trace"), span, rows);
    const windows = WINDOWS_H.map((count) =>
      button(`${count} h`, () => choose(chosen, count), { "aria-pressed": count === hours }),
    );
    const listed = signs.map((sign) =>
      row([
        second(seconds(sign.time)),
        SIGNS[sign.kind]?.(sign) ?? sign.kind,
        sign.clip && h("a", { href: sign.clip, target: "_blank" }, "Listen"),
      ]),
    );
    render(
      h("div", [
        h("div", { class: "buttons spread" }, [
          h("h2", `Signs of lightning at ${chosen}`),
          ...windows,
        ]),
        signs.length
          ? table(["Time", "What", ""], listed)
          : h("p", { class: "aside" }, "None in this time"),
      ]),
      $("#signs"),
    );
  }

  const unknown = (problem) =>
    render(
      h("p", { class: "band unknown" }, `Health unknown. ${sentence(problem)}.`),
      $("#sources"),
    );
  const refreshers = [
    keepUp(1500, updateTable, (error) => unknown(error.message), signal),
    keepUp(3000, updateStation, (error) => caption($("#trace"), title(), error), signal),
  ];

  function choose(name, count) {
    if (site.stations.some((station) => station.name === name)) chosen = name;
    [hours, trace] = [count, new FieldTrace({ station: chosen })];
    for (const refresh of refreshers) refresh();
  }

  return {
    go: (name) => choose(name, hours),
    show: ({ lost }) => lost && unknown(lost),
  };
};
export default stationsView;
