// A map with only the ground on it: coasts and towns, any tiles, their credit, and the scale.
// It needs no site. A page that uses it links Leaflet's styles and base.css.
/** @import { Schema } from "types/api" */
import { leaflet as L } from "/lib/leaflet/index.js";
import { h, render } from "../shared/dom.js";
import { KM_PER_UNIT } from "../shared/words.js";
import { layGround, roundDown } from "./ground.js";
import { text } from "./labels.js";

export { L };

const SCALE_PX = 120;
const OWN_CREDIT = "Natural Earth · GeoNames (CC BY)";

/** @param {L.Map} map @param {L.ControlPosition} position @param {HTMLElement} node */
function corner(map, position, node) {
  Object.assign(new L.Control({ position }), { onAdd: () => node }).addTo(map);
  return node;
}

/**
 * It shows the whole world until you give it a view, and is removed when `signal` aborts.
 * @param {HTMLElement} element @param {{ signal: AbortSignal }} options
 */
export function baseMap(element, { signal }) {
  element.classList.add("base-map");
  const map = L.map(element, {
    attributionControl: false,
    zoomSnap: 0.1,
    minZoom: 1,
    maxZoom: 19,
    // Leaflet cannot remove a map in the middle of a zoom.
    zoomAnimation: false,
    maxBounds: [
      [-90, -360],
      [90, 360],
    ],
  });
  // Leaflet rounds to whole pixels, which makes every curve wobble.
  map.latLngToLayerPoint = (at) => map.project(L.latLng(at)).subtract(map.getPixelOrigin());
  map.zoomControl.setPosition("bottomleft");
  layGround(map, signal);
  const scale = corner(map, "bottomleft", text("", "scale"));
  const credit = corner(map, "bottomright", text("", "credits"));
  let unit = "km";
  /** @type {{ url?: string | null, layer?: L.TileLayer }} */
  let laid = {};

  function drawScale() {
    const [from, to] = [0, SCALE_PX].map((x) =>
      map.containerPointToLatLng([x, map.getSize().y / 2]),
    );
    const across = map.distance(from, to) / 1000 / KM_PER_UNIT[unit];
    scale.textContent = `${roundDown(across)} ${unit}`;
    scale.style.width = `${(SCALE_PX * roundDown(across)) / across}px`;
  }

  /** @param {Partial<Pick<Schema["SitePlan"], "map" | "tiles" | "tiles_credit" | "distance_unit">>} ground */
  function setGround({ map: provider, tiles, tiles_credit: words, distance_unit }) {
    unit = distance_unit ?? unit;
    drawScale();
    const link = { class: "credit", href: provider?.link, target: "_blank" };
    const theirs = provider
      ? h("a", link, provider.credit)
      : words && h("span", { class: "credit" }, words);
    render(h("span", [theirs, theirs && " · ", OWN_CREDIT]), credit);
    const url = provider?.url ?? tiles;
    if (url === laid.url) return;
    laid.layer?.remove();
    const options = {
      maxZoom: 19,
      maxNativeZoom: provider?.max_zoom,
      className: provider?.aerial ? "aerial" : "drawn",
    };
    laid = { url, layer: url ? L.tileLayer(url, options).addTo(map) : undefined };
  }

  map.on("moveend", drawScale);
  map.setView([20, 0], 2);
  setGround({});
  const sizes = new ResizeObserver(() => map.invalidateSize());
  sizes.observe(element);
  signal.addEventListener("abort", () => {
    sizes.disconnect();
    map.remove();
  });
  return { map, setGround };
}
