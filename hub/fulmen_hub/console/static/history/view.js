// @ts-nocheck
// Past storms, and the log of levels, actions and messages.
import { get, keepUp } from "../shared/api.js";
import { input } from "../shared/ask.js";
import { h, render, row, table } from "../shared/dom.js";
import { chip } from "../shared/levels.js";
import { day, fromInput, minute, second, site, toInput, zoneTitle } from "../shared/site.js";
import { duration, iso, seconds, sentence } from "../shared/words.js";

const DAY_S = 86_400;
const BEFORE_S = 20 * 60;
const AFTER_S = 10 * 60;
const LONGEST_REPLAY_S = 7 * DAY_S;
const MOST_LISTED = 300;

const period = (startS, endS) => ({ from: iso(startS), to: iso(endS) });
const link = (words, href) => h("a", { class: "button", href }, words);

function ways(startS, endS) {
  const toS = Math.floor(Math.min(endS, startS + LONGEST_REPLAY_S));
  const fromS = Math.ceil(startS / 10) * 10;
  return [
    link("Replay", `#replay/${fromS}/${toS}`),
    link("Report", `/report?${new URLSearchParams(period(fromS, toS))}`),
  ];
}

function stormRow(storm, nowS) {
  const [startS, endS] = [seconds(storm.start), storm.end ? seconds(storm.end) : nowS];
  return row([
    `${day(startS)}, ${minute(startS)}`,
    chip(storm.level),
    duration(endS - startS) + (storm.end ? "" : " so far"),
    storm.zones.map(zoneTitle).join(", "),
    h("div", { class: "buttons" }, ways(startS - BEFORE_S, Math.min(nowS + 1, endS + AFTER_S))),
  ]);
}

function logRow({ time, kind, zone, what, who, detail }) {
  const said = {
    level: () => chip(what),
    action: () => `${who} ${what}`,
    message: () => `Message to ${who}: ${what}`,
  };
  return row([
    `${day(seconds(time)).slice(0, -5)} ${second(seconds(time))}`,
    zoneTitle(zone),
    said[kind](),
    detail,
  ]);
}

/** @type {import("../views.js").View} */
const historyView = ({ element, signal, status }) => {
  let chosen = null;

  function onSubmit(event) {
    event.preventDefault();
    const { from, to } = event.target.elements;
    chosen = [fromInput(from.value), fromInput(to.value)];
    refresh();
  }

  function draw(startS, endS, content) {
    const time = (label, name, timeS) =>
      input(label, name, { type: "datetime-local", required: true, "^value": toInput(timeS) });
    const form = h("form", { class: "panel buttons period", onSubmit }, [
      time(`From (${site.time_zone})`, "from", startS),
      time("To", "to", endS + 59),
      h("button", { class: "primary" }, "Show"),
      ...(endS - startS <= LONGEST_REPLAY_S ? ways(startS, endS) : []),
      link("Log CSV", `/api/v1/history/log.csv?${new URLSearchParams(period(startS, endS))}`),
    ]);
    render(h("div", { class: "sheet" }, [form, ...content]), element);
  }

  async function update() {
    const nowS = status().timeS ?? Date.now() / 1000;
    const [startS, endS] = chosen ?? [nowS - 30 * DAY_S, nowS + 1];
    const panel = (title, headings, rows, none) =>
      h("div", { class: "panel" }, [
        h("h2", title),
        rows.length ? table(headings, rows) : h("p", { class: "aside" }, none),
      ]);
    try {
      const [storms, log] = await Promise.all(
        ["storms", "log"].map((what) => get(`history/${what}`, period(startS, endS))),
      );
      const title =
        log.length > MOST_LISTED ? `Log: the last ${MOST_LISTED} of ${log.length}` : "Log";
      draw(startS, endS, [
        panel(
          "Storms",
          ["Began", "Highest", "Lasted", "Zones", ""],
          storms.map((storm) => stormRow(storm, Math.min(nowS, endS))),
          "No watch or warning in this period",
        ),
        panel(
          title,
          ["Time", "Zone", "What", "Detail"],
          log.slice(-MOST_LISTED).reverse().map(logRow),
          "Nothing in this period",
        ),
      ]);
    } catch (error) {
      draw(startS, endS, [h("p", { class: "problem" }, sentence(error.message))]);
    }
  }

  const refresh = keepUp(60_000, update, console.error, signal);
  return {};
};
export default historyView;
