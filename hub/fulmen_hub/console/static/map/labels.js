// Words on the map, placed so that none hides another.
import { leaflet as L } from "/lib/leaflet/index.js";

const HEIGHT_PX = 19;
const PADDING_PX = 14;

/** Leaflet takes a string for HTML, so every label is a node. @param {string} words */
export const text = (words, className = "") =>
  Object.assign(document.createElement("span"), { textContent: words, className });

/** @param {L.LatLngExpression} at @param {HTMLElement} node @param {string} className */
export const label = (at, node, className, pane = "labels") =>
  L.marker(at, {
    icon: L.divIcon({ html: node, className: `label ${className}`, iconSize: [0, 0] }),
    pane,
    interactive: false,
    keyboard: false,
  });

const ruler = /** @type {CanvasRenderingContext2D} */ (
  document.createElement("canvas").getContext("2d")
);
ruler.font = "bold 12px Roboto, sans-serif";

/** Where a label's middle lies from its place, in half its own size. */
const SIDES = { above: [0, -1], right: [1, 0], left: [-1, 0], below: [0, 1] };
/** @typedef {keyof typeof SIDES} Side */

/** The room that is left for labels on the screen. Whoever asks first gets it. */
export class Room {
  /** @type {L.Bounds[]} */
  #taken = [];
  #map;

  /** @param {L.Map} map */
  constructor(map) {
    this.#map = map;
  }

  /** Keeps later labels off a marker. @param {L.LatLngExpression} at @param {number} radiusPx */
  reserve(at, radiusPx) {
    const point = this.#map.latLngToContainerPoint(at);
    this.#taken.push(
      L.bounds(point.subtract([radiusPx, radiusPx]), point.add([radiusPx, radiusPx])),
    );
  }

  /**
   * Takes the first of `sides` that is free, if any is. base.css puts the label there.
   * @param {L.LatLngExpression} at @param {string} words @param {Side[]} sides
   */
  take(at, words, sides) {
    const point = this.#map.latLngToContainerPoint(at);
    const half = L.point(ruler.measureText(words).width + PADDING_PX, HEIGHT_PX).divideBy(2);
    const screen = L.bounds([0, 0], this.#map.getSize());
    return sides.find((side) => {
      const middle = point.add(L.point(SIDES[side][0], SIDES[side][1]).scaleBy(half.add([9, 9])));
      const box = L.bounds(middle.subtract(half), middle.add(half));
      const free = screen.contains(box) && !this.#taken.some((other) => other.overlaps(box));
      if (free) this.#taken.push(box);
      return free;
    });
  }
}
