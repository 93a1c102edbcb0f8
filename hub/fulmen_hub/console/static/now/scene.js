// The cards, map and charts of one moment, which Now and the replay both fill.
import { siteMap } from "../map/site_map.js";
import { $, h, render } from "../shared/dom.js";
import { site } from "../shared/site.js";

export const FIELD = "Electric field over all mills, kV/m";
// The range over more mills than this says nothing of any place, and takes long to read.
export const MOST_MILLS = 500;

/** @param {{ mill: boolean }[]} stations */
export function hasFieldChart(stations) {
  const count = stations.filter((station) => station.mill).length;
  return count > 0 && count <= MOST_MILLS;
}
export const approachCaption = () => `Nearest strike to a zone, ${site.distance_unit}`;

/** @param {string} id @param {boolean} wanted */
const figure = (id, wanted) =>
  h("figure", { id, class: "panel", hidden: !wanted }, [
    h("figcaption"),
    h("div", { class: "chart" }),
  ]);

/**
 * Lays the scene out in the page's element. `top` is an empty row above it, as for a slider.
 * @param {import("../views.js").Page} page
 */
export function scene({ element, signal }) {
  const layOut = () =>
    render(
      h("div", { class: "scene" }, [
        h("div", { id: "scene-top" }),
        h("div", { id: "zones" }),
        h("div", { id: "map-and-charts" }, [
          h("div", { id: "map-panel", class: "panel stale" }),
          figure("field", hasFieldChart(site.stations)),
          figure("approach", Object.values(site.feeds).includes("strikes")),
        ]),
      ]),
      element,
    );
  layOut();
  const [top, zones, field, approach] = ["scene-top", "zones", "field", "approach"].map((id) =>
    $(`#${id}`, element),
  );
  const map = siteMap($("#map-panel", element), signal);

  /** Takes in a change of settings. */
  function showSite() {
    layOut();
    map.showPlan();
  }
  return { top, zones, field, approach, map, showSite };
}
