// Stations and feeds: their health, and one station's past beside the list or under its row.
/** @import { Source } from "./health.js" */
import { mayAct } from "../shared/actions.js";
import { get } from "../shared/api.js";
import { $, button, h, render } from "../shared/dom.js";
import { Keyed } from "../shared/keyed.js";
import { site } from "../shared/site.js";
import { duration, kilovolts, percent, seconds, sentence } from "../shared/words.js";
import { stationDetail } from "./detail.js";
import { remarks, STATES, stateOf } from "./health.js";
import { takeOut } from "./take_out.js";

const EVERY_MS = 1500;
const TIMEOUT_MS = 8000;
const RANKS = Object.keys(STATES);
const narrow = matchMedia("(max-width: 1099px)");

/** @param {string | undefined} name */
const isStation = (name) => site.stations.some((station) => station.name === name);

/** @param {string} name @param {Source | undefined} source */
const kindOf = (name, source) =>
  isStation(name) ? (source?.sensors.join(", ") ?? "") : `feed of ${site.feeds[name]}`;

/** @param {Source} source @param {number} nowS */
function figures({ field_v_per_m: field, probability, heard }, nowS) {
  return [
    typeof field === "number" && h("b", `${kilovolts(field)} kV/m`),
    typeof probability === "number" &&
      h("span", `${percent(probability)} chance of a stroke in 15 min`),
    h("span", heard ? `heard ${duration(nowS - seconds(heard))} ago` : "never heard"),
  ];
}

/** @type {import("../views.js").View} */
const stationsView = (page) => {
  const { element, signal, status } = page;
  const detail = stationDetail(page);
  let [linked, search, hadHealth] = ["", "", false];
  /** @type {string[]} */
  let order = [];
  const chosen = () =>
    isStation(linked) ? linked : narrow.matches ? undefined : site.stations[0]?.name;
  const slot = () =>
    h("div", {
      key: "detail",
      class: "detail",
      onVnodeMounted: ({ el }) => el?.append(detail.element),
    });

  const health = new Keyed({
    signal,
    everyMs: EVERY_MS,
    load: (/** @type {string} */ _, { signal }) =>
      get("map", undefined, { signal, timeoutMs: TIMEOUT_MS }),
    draw({ state }) {
      draw();
      // The rows have just grown, and have pushed the open one down.
      if (state === "ready" && !hadHealth) bringIntoView();
      hadHealth ||= state === "ready";
    },
  });

  function bringIntoView() {
    if (narrow.matches && chosen()) detail.element.scrollIntoView({ block: "center" });
    else element.querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
  }

  /** @param {string} name @param {Source | undefined} source @param {number} thenS */
  function entry(name, source, thenS) {
    const [state, open] = [stateOf(source), name === chosen()];
    const href = open && narrow.matches ? "#stations" : `#stations/${name}`;
    const mayTakeOut =
      mayAct() &&
      (isStation(name) || site.feeds[name] === "strikes") &&
      source?.out_of_service.every((out) => out.source !== name);
    return h("li", { key: name, class: { chosen: open }, "data-source": name }, [
      h("div", { class: "source" }, [
        h("h3", [
          isStation(name) ? h("a", { href, "aria-expanded": open }, name) : name,
          h("small", kindOf(name, source)),
        ]),
        h("span", { class: "state", "data-state": state }, STATES[state]),
        source && h("p", { class: "figures" }, figures(source, thenS)),
        source &&
          mayTakeOut &&
          button("Take out…", () => takeOut(name, source, () => status().timeS)),
        source && remarks(source, thenS),
      ]),
      open && narrow.matches && slot(),
    ]);
  }

  function draw() {
    const { shown } = health;
    const problem = status().lost ?? (shown?.state === "failed" && shown.problem);
    const known = !problem && shown?.state === "ready" ? shown.data : undefined;
    /** @type {Record<string, Source | undefined>} */
    const sources = known?.sources ?? {};
    const names = [...site.stations.map(({ name }) => name), ...Object.keys(site.feeds)];
    const rank = (/** @type {string} */ name) => RANKS.indexOf(stateOf(sources[name]));
    // A row whose chart is open keeps its place, so that it does not move from under the reader.
    if (!(narrow.matches && chosen() && order.length === names.length))
      order = names.sort((a, b) => rank(a) - rank(b));
    const words = search.toLowerCase().split(/\s+/);
    const found = order.filter((name) => {
      const text = `${name} ${kindOf(name, sources[name])} ${STATES[stateOf(sources[name])]}`;
      return words.every((word) => text.toLowerCase().includes(word));
    });
    const counts = Object.entries(STATES).flatMap(([state, word]) => {
      const count = names.filter((name) => stateOf(sources[name]) === state).length;
      return count ? h("span", { class: "state", "data-state": state }, `${word}: ${count}`) : [];
    });
    const thenS = known ? seconds(known.time) : status().timeS;
    render(
      h("div", { id: "stations" }, [
        h("div", { id: "sources", class: "panel" }, [
          h("div", { class: "summary" }, [searchBox(), known && h("p", counts)]),
          problem && h("p", { class: "band unknown" }, `Health unknown. ${sentence(problem)}.`),
          h(
            "ul",
            found.map((name) => entry(name, sources[name], thenS)),
          ),
          !found.length && h("p", { class: "summary" }, `No station or feed matches “${search}”.`),
        ]),
        !narrow.matches && chosen() && h("div", { class: "panel beside" }, [slot()]),
      ]),
      element,
    );
  }

  const searchBox = () =>
    h("input", {
      type: "search",
      placeholder: "Search by name, sensor or state",
      "aria-label": "Search stations and feeds",
      "aria-keyshortcuts": "/",
      autocapitalize: "none",
      onClick: () => $("input", element).focus(),
      onInput(/** @type {Event} */ { target }) {
        search = /** @type {HTMLInputElement} */ (target).value;
        draw();
      },
    });

  function layOut() {
    draw();
    detail.open(chosen());
  }

  health.want("health");
  narrow.addEventListener("change", layOut, { signal });
  return {
    go(name = "") {
      linked = name;
      layOut();
      bringIntoView();
    },
    show: draw,
    siteChanged() {
      order = [];
      layOut();
    },
  };
};
export default stationsView;
