// Stations and feeds: their health, and one station's past beside the list or under its row.
/** @import { Source } from "./health.js" */
/** @typedef {{ name: string, state: string, health?: Source }} Listed */
import { mayAct } from "../shared/actions.js";
import { get } from "../shared/api.js";
import { button, h, render, searchBox } from "../shared/dom.js";
import { Keyed } from "../shared/keyed.js";
import { site } from "../shared/site.js";
import { duration, figure, kilovolts, percent, seconds, sentence } from "../shared/words.js";
import { stationDetail } from "./detail.js";
import { remarks } from "./health.js";
import { takeOut } from "./take_out.js";

const EVERY_MS = 1500;
const TIMEOUT_MS = 8000;
// The hub lists no more than this, and searches a longer list itself.
const MOST_LISTED = 100;
const narrow = matchMedia("(max-width: 1099px)");

/** @param {string | undefined} name */
const isStation = (name) => site.stations.some((station) => station.name === name);
const allNames = () => [...site.stations.map(({ name }) => name), ...Object.keys(site.feeds)];
/** @param {string} state */
const stateChip = (state, more = "") =>
  h("span", { class: "state", "data-state": state }, sentence(state) + more);

/** @param {string} name @param {Source | undefined} source */
const kindOf = (name, source) =>
  Object.hasOwn(site.feeds, name)
    ? `feed of ${site.feeds[name]}`
    : (source?.sensors.join(", ") ?? "");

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
    load: (/** @type {string} */ search, { signal }) =>
      get("health", { search, also: chosen() }, { signal, timeoutMs: TIMEOUT_MS }),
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

  /** @param {Listed} listed @param {number} thenS */
  function entry({ name, state, health: source }, thenS) {
    const open = name === chosen();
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
        stateChip(state),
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
    const [names, open] = [allNames(), chosen()];
    /** @type {Listed[]} */
    const listed = known?.sources ?? names.map((name) => ({ name, state: "unknown" }));
    // A row whose chart is open keeps its place, so that it does not move from under the reader.
    if (!(narrow.matches && chosen() && order.length)) order = listed.map(({ name }) => name);
    const places = new Map(order.map((name, index) => [name, index]));
    const words = search.toLowerCase().split(/\s+/);
    /** @param {Listed} one */
    function matches({ name, state, health }) {
      const text = `${name} ${kindOf(name, health)} ${state}`.toLowerCase();
      return words.every((word) => text.includes(word));
    }
    const all = search ? listed.filter(matches) : listed;
    const found = all
      .filter(({ name }, index) => index < MOST_LISTED || name === open)
      .sort((a, b) => (places.get(a.name) ?? order.length) - (places.get(b.name) ?? order.length));
    const more = (known && names.length > MOST_LISTED ? known.found : all.length) - found.length;
    const counts = Object.entries(known?.counts ?? {}).map(([state, count]) =>
      stateChip(state, `: ${figure(count)}`),
    );
    const thenS = known ? seconds(known.time) : status().timeS;
    render(
      h("div", { id: "stations" }, [
        h("div", { id: "sources", class: "panel" }, [
          h("div", { class: "summary" }, [
            searchBox("Search by name, sensor or state", search, find),
            known && h("p", counts),
          ]),
          problem && h("p", { class: "band unknown" }, `Health unknown. ${sentence(problem)}.`),
          h(
            "ul",
            found.map((one) => entry(one, thenS)),
          ),
          more > 0 && h("p", { class: "summary" }, `Search to see the other ${figure(more)}.`),
          !found.length && h("p", { class: "summary" }, `No station or feed matches “${search}”.`),
        ]),
        !narrow.matches && chosen() && h("div", { class: "panel beside" }, [slot()]),
      ]),
      element,
    );
  }

  /** @param {string} text */
  function find(text) {
    search = text;
    health.want(allNames().length > MOST_LISTED ? text : "");
    draw();
  }

  function layOut() {
    draw();
    detail.open(chosen());
  }

  health.want("");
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
