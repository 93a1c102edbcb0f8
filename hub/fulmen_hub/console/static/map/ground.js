// The ground that needs no internet: the hub's coasts, borders, roads and towns.
/** @import { Schema } from "types/api" */
import { leaflet as L } from "/lib/leaflet/index.js";
import { get } from "../shared/api.js";
import { Keyed } from "../shared/keyed.js";
import { label, Room, text } from "./labels.js";

// The outlines can be a kilometre out. Closer than this they would put a beach in the sea, so
// lines of latitude and longitude take their place.
const CLOSEST_ZOOM = 13;
const SCREEN_PX2_PER_TOWN = 22_000;
// Lines are at most this far apart, and at least 0.4 of it, which leaves room for their labels.
const GRATICULE_PX = 260;
const RETRY_MS = 10_000;
const LINES = ["rivers", "roads", "states", "borders"];

/** The largest of 1, 2 or 5 times a power of ten that fits. @param {number} value */
export function roundDown(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  const digit = [5, 2].find((one) => one * power <= value * 1.0001) ?? 1;
  return +(power * digit).toPrecision(1);
}

/** A box around what is on the screen, rounded so that a small move keeps it. @param {L.Map} map */
function boxOf(map) {
  const bounds = map.getBounds().pad(0.2);
  const step = 2 ** Math.max(-2, Math.floor(Math.log2(bounds.getEast() - bounds.getWest())) - 2);
  /** @param {number} degrees @param {(steps: number) => number} round @param {number} most */
  const edge = (degrees, round, most) =>
    Math.max(-most, Math.min(most, step * round(degrees / step)));
  return {
    west: edge(bounds.getWest(), Math.floor, 360),
    south: edge(bounds.getSouth(), Math.floor, 90),
    east: edge(bounds.getEast(), Math.ceil, 360),
    north: edge(bounds.getNorth(), Math.ceil, 90),
  };
}

/** @param {string} className */
const look = (className) => ({ className, interactive: false, pane: "ground" });

/** @param {ReturnType<typeof boxOf>} box @param {Schema["Ground"]["outlines"]} outlines */
function outlineParts({ west, south, east, north }, outlines) {
  /** @type {L.LatLngTuple[]} */
  const box = [
    [south, west],
    [north, west],
    [north, east],
    [south, east],
  ];
  return [
    // The land is cut out of the sea, so a map without ground shows no water.
    L.polygon([box, ...outlines.land], look("water")),
    ...LINES.map((name) => L.polyline(outlines[name] ?? [], look(name))),
    L.polygon(outlines.lakes, look("water")),
  ];
}

/** @param {L.Map} map */
function* graticule(map) {
  const bounds = map.getBounds();
  const [south, west] = [bounds.getSouth(), bounds.getWest()];
  const [north, east] = [bounds.getNorth(), bounds.getEast()];
  const step = roundDown((GRATICULE_PX * (east - west)) / map.getSize().x || 1);
  /** @param {L.LatLngTuple} from @param {L.LatLngTuple} to @param {number} degrees */
  const line = (from, to, degrees, sides = "NS") => [
    L.polyline([from, to], look("graticule")),
    label(
      from,
      text(`${+Math.abs(degrees).toFixed(4)}°${sides[+(degrees < 0)]}`),
      "degrees",
      "names",
    ),
  ];
  for (let lat = Math.ceil(south / step) * step; lat < north; lat += step)
    yield* line([lat, west], [lat, east], lat);
  for (let lon = Math.ceil(west / step) * step; lon < east; lon += step)
    yield* line([north, lon], [south, lon], L.Util.wrapNum(lon, [-180, 180]), "EW");
}

/** @param {L.Map} map @param {Schema["Town"][]} towns The largest first. */
function townLabels(map, towns) {
  const [room, size] = [new Room(map), map.getSize()];
  const labels = [];
  for (const { name, lat, lon } of towns) {
    if (labels.length * SCREEN_PX2_PER_TOWN > size.x * size.y) break;
    if (!room.take([lat, lon], name, ["right"])) continue;
    room.reserve([lat, lon], 24);
    labels.push(label([lat, lon], text(name, "right"), "town", "names"));
  }
  return labels;
}

/** @param {L.Map} map @param {AbortSignal} signal */
export function layGround(map, signal) {
  // It lies under the tiles, and shows wherever they cannot be had.
  map.createPane("ground").style.zIndex = "100";
  map.createPane("names").style.zIndex = "101";
  const [outlines, marks] = [L.layerGroup().addTo(map), L.layerGroup().addTo(map)];
  /** @type {Schema["Ground"] | undefined} */
  let drawn;

  function mark() {
    const close = map.getZoom() > CLOSEST_ZOOM;
    if (close) outlines.remove();
    else outlines.addTo(map);
    marks.clearLayers();
    for (const part of [...(close ? graticule(map) : []), ...townLabels(map, drawn?.towns ?? [])])
      part.addTo(marks);
  }

  const ground = new Keyed({
    signal,
    everyMs: RETRY_MS,
    /** @param {ReturnType<typeof boxOf>} box @returns {Promise<Schema["Ground"]>} */
    load: async (box, { signal, before }) => before ?? get("map/ground", box, { signal }),
    // The last box's ground stays meanwhile, as it is still in its right place.
    draw(shown) {
      if (shown.state !== "ready" || shown.data === drawn) return;
      drawn = shown.data;
      outlines.clearLayers();
      for (const part of outlineParts(shown.key, drawn.outlines)) part.addTo(outlines);
      mark();
    },
  });
  map.on("moveend", () => {
    if (!map.getSize().x) return;
    ground.want(boxOf(map));
    mark();
  });
}
