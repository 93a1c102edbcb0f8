// A map on which one place is drawn and changed, by mouse or by touch.
/**
 * @import { LatLng, Marker } from "leaflet"
 * @import { Position } from "./positions.js"
 * @typedef {{ lat?: number, lon?: number, radius?: string, polygon?: Position[] }} Shape
 * @typedef {{
 *   ground: Parameters<ReturnType<typeof baseMap>["setGround"]>[0],
 *   others: { label: string, shape: Shape }[],
 *   shape?: Shape,
 *   rings?: number[][][],
 *   corner?: number,
 *   adding?: boolean,
 *   frame?: { count: number, rings?: boolean },
 *   onTap?: (at: Position) => void,
 *   onShape?: (shape: Shape) => void,
 *   onRadius?: (km: number) => void,
 *   onCorner?: (index: number) => void,
 * }} Scene `rings` are the warning's and the watch's. `corner` is the chosen one. While
 *   `adding`, taps go to the map and not to the middles of edges. The map moves to the shape, or to
 *   its rings, whenever `frame` changes. With `onRadius` a circle has a handle on its edge.
 */
import { baseMap, L } from "../../map/base.js";
import { label, Room, text } from "../../map/labels.js";
import { colour, h } from "../../shared/dom.js";
import { amount, distances } from "./quantities.js";

// More handles than this could not be told apart, and would slow a phone.
const MOST_HANDLES = 150;
// Past this many, the other places are painted on a canvas, and have labels only close up.
const MOST_OTHERS = 500;
const CLOSE_ZOOM = 16;
const TOWNS_ZOOM = 9;
// About 10 cm.
const DECIMALS = 6;
const KM_PER_DEGREE = 111.195;

/** @param {LatLng} at @returns {Position} */
const positionOf = (at) => [+at.lat.toFixed(DECIMALS), +at.wrap().lng.toFixed(DECIMALS)];
/** @param {Shape} shape */
const radiusKm = ({ radius }) => (radius && amount(radius, distances("km"))) || 0;
/** @param {Shape} shape @returns {number[][]} */
const pointsOf = ({ lat, lon, polygon }) =>
  polygon ?? (lat === undefined || lon === undefined ? [] : [[lat, lon]]);

class ShapeMap {
  #closing = new AbortController();
  #base;
  #layers;
  /** What each part was last drawn from. @type {Record<string, string>} */
  #drawn = {};
  #scene;
  #dragging = false;
  #lon = 0;
  #canvas = L.canvas();

  /** @param {HTMLElement} element @param {Scene} scene */
  constructor(element, scene) {
    this.#scene = scene;
    this.#base = baseMap(element, { signal: this.#closing.signal });
    const { map } = this.#base;
    // A second tap is a second corner, and the wheel scrolls the form until the map is in use.
    map.doubleClickZoom.disable();
    map.scrollWheelZoom.disable();
    map.on("focus click", () => map.scrollWheelZoom.enable());
    map.on("blur", () => map.scrollWheelZoom.disable());
    const layer = () => L.featureGroup().addTo(map);
    this.#layers = {
      others: layer(),
      labels: layer(),
      rings: layer(),
      shape: layer(),
      handles: layer(),
    };
    map.on("click", ({ latlng }) => this.#scene.onTap?.(positionOf(latlng)));
    this.show(scene);
    map.on("moveend", () => this.show(this.#scene));
  }

  close() {
    this.#closing.abort();
  }

  /** @param {Scene} scene */
  show(scene) {
    this.#scene = scene;
    if (this.#dragging) return;
    const { ground, others, shape = {}, rings = [], corner, frame } = scene;
    const { map, setGround } = this.#base;
    if (this.#isNew("ground", ground)) setGround(ground);
    const framing = this.#isNew("frame", frame);
    if (framing) this.#lon = [shape, others[0]?.shape ?? {}].flatMap(pointsOf)[0]?.[1] ?? 0;
    const moved = this.#isNew("others", [others, this.#lon]);
    if (moved) this.#drawOthers(others);
    if (this.#isNew("rings", [rings, this.#lon])) this.#drawRings(rings);
    if (this.#isNew("shape", [shape, this.#lon])) this.#drawShape(shape);
    if (framing) this.#frame(frame?.rings);
    if (this.#isNew("labels", map.getBounds()) || moved) this.#drawLabels(others);
    const inView = shape.polygon && shape.polygon.length > MOST_HANDLES && map.getBounds();
    if (this.#isNew("handles", [shape, this.#lon, inView, scene.adding])) this.#drawHandles(shape);
    for (const handle of map.getContainer().querySelectorAll("[data-corner]"))
      handle.classList.toggle("picked", handle.getAttribute("data-corner") === String(corner));
  }

  /** @param {string} part @param {unknown} content */
  #isNew(part, content) {
    const [before, now] = [this.#drawn[part], JSON.stringify(content ?? null)];
    this.#drawn[part] = now;
    return before !== now;
  }

  /** A site by the date line is drawn whole. @param {number[]} position */
  #near = ([lat, lon]) => L.latLng(lat, lon + 360 * Math.round((this.#lon - lon) / 360));

  #frame(withRings = false) {
    const { others, rings, shape } = this.#layers;
    const bounds = [...(withRings ? [rings] : []), shape, others]
      .map((layer) => layer.getBounds())
      .find((own) => own.isValid());
    if (!bounds) return;
    // Close up, a lone point with no tiles under it looks the same wherever it is.
    const { map, tiles } = this.#scene.ground;
    const isLone = () => !(map || tiles) && bounds.getNorthEast().equals(bounds.getSouthWest());
    const away = (/** @type {LatLng} */ at) => at.distanceTo(bounds.getCenter());
    const places = this.#scene.others.flatMap((other) => pointsOf(other.shape).slice(0, 1));
    const [nearest] = places.map(this.#near).sort((a, b) => away(a) - away(b));
    if (isLone() && nearest) bounds.extend(nearest);
    const view = { maxZoom: isLone() ? TOWNS_ZOOM : CLOSE_ZOOM, animate: false };
    this.#base.map.fitBounds(bounds.pad(withRings ? 0.05 : 0.3), view);
  }

  /** @param {Shape} shape @param {string} className @param {L.PathOptions | false} [more] */
  #outline(shape, className, more) {
    const points = pointsOf(shape).map(this.#near);
    const style = { className, interactive: false, ...more };
    if (points.length === 0) return undefined;
    if (shape.polygon) return L.polygon(points, style);
    return radiusKm(shape)
      ? L.circle(points[0], { ...style, radius: 1000 * radiusKm(shape) })
      : L.circleMarker(points[0], { ...style, radius: 5 });
  }

  /** @param {Scene["others"]} others */
  #drawOthers(others) {
    const layer = this.#layers.others.clearLayers();
    const color = colour("accent");
    const many = others.length > MOST_OTHERS && { renderer: this.#canvas, color };
    for (const { shape } of others) this.#outline(shape, "other-place", many)?.addTo(layer);
  }

  /** As many as there is room for. @param {Scene["others"]} others */
  #drawLabels(others) {
    const [layer, room] = [this.#layers.labels.clearLayers(), new Room(this.#base.map)];
    const view = this.#base.map.getBounds();
    const near = others.filter(({ shape }) =>
      pointsOf(shape).some((at) => view.contains(this.#near(at))),
    );
    if (near.length > MOST_OTHERS) return;
    for (const { label: words, shape } of others.length > MOST_OTHERS ? near : others) {
      const points = pointsOf(shape).map(this.#near);
      const at = points.length > 0 && L.latLngBounds(points).getCenter();
      const side = at && room.take(at, words, ["above", "below"]);
      if (side) label(at, text(words, side), "other-label", "shadowPane").addTo(layer);
    }
  }

  /** @param {number[][][]} rings */
  #drawRings(rings) {
    const layer = this.#layers.rings.clearLayers();
    for (const [index, ring] of rings.entries()) {
      const className = `drawn-ring ${["warning", "watch"][index]}`;
      L.polygon(ring.map(this.#near), { className, interactive: false }).addTo(layer);
    }
  }

  /** @param {Shape} shape */
  #drawShape(shape) {
    this.#layers.shape.clearLayers();
    this.#outline(shape, "drawn-shape")?.addTo(this.#layers.shape);
  }

  /** @param {Shape} shape */
  #drawHandles(shape) {
    this.#layers.handles.clearLayers();
    if (shape.polygon) this.#cornerHandles(shape.polygon);
    else if (pointsOf(shape).length) this.#circleHandles(shape);
  }

  /** @param {Shape} shape */
  #circleHandles(shape) {
    const centre = this.#near(pointsOf(shape)[0]);
    this.#handle(centre, "Position", "handle", ([lat, lon]) => ({ ...shape, lat, lon }));
    if (!this.#scene.onRadius || !radiusKm(shape)) return;
    const kmTo = (/** @type {number[]} */ at) => centre.distanceTo(this.#near(at)) / 1000;
    const edge = L.latLng(centre.lat - radiusKm(shape) / KM_PER_DEGREE, centre.lng);
    this.#handle(
      edge,
      "Radius",
      "handle small",
      (at) => ({ ...shape, radius: `${kmTo(at).toFixed(DECIMALS)} km` }),
      (moved) => this.#scene.onRadius?.(radiusKm(moved)),
    );
  }

  /** @param {Position[]} corners */
  #cornerHandles(corners) {
    const [points, view] = [corners.map(this.#near), this.#base.map.getBounds()];
    const shown = [...points.keys()].filter(
      (index) => points.length <= MOST_HANDLES || view.contains(points[index]),
    );
    for (const index of shown.length <= MOST_HANDLES ? shown : []) {
      const pick = () => this.#scene.onCorner?.(index);
      const moved = (/** @type {Position} */ at) => ({ polygon: corners.with(index, at) });
      const corner = this.#handle(points[index], `Corner ${index + 1}`, "handle", moved);
      corner.on("click", pick).getElement()?.setAttribute("data-corner", String(index));
      if (this.#scene.adding) continue;
      const middle = L.latLngBounds(points[index], points[(index + 1) % points.length]).getCenter();
      const added = (/** @type {Position} */ at) => ({
        polygon: corners.toSpliced(index + 1, 0, at),
      });
      this.#handle(middle, `Add a corner after corner ${index + 1}`, "handle small", added)
        .setZIndexOffset(-1000)
        .on("click", () => this.#scene.onShape?.(added(positionOf(middle))));
    }
  }

  /**
   * @param {LatLng} at @param {string} title @param {string} className
   * @param {(at: Position) => Shape} shapeWith The shape, with the handle at a new position.
   * @param {(shape: Shape) => void} dropped @returns {Marker}
   */
  #handle(at, title, className, shapeWith, dropped = (shape) => this.#scene.onShape?.(shape)) {
    const icon = L.divIcon({ className, iconSize: [30, 30] });
    // The keyboard has the typed positions, and need not tab through every corner.
    const handle = L.marker(at, { icon, title, draggable: true, autoPan: true, keyboard: false });
    const now = () => shapeWith(positionOf(handle.getLatLng()));
    return handle
      .on("dragstart", () => (this.#dragging = true))
      .on("drag", () => this.#drawShape(now()))
      .on("dragend", () => {
        this.#dragging = false;
        this.#drawn.shape = this.#drawn.handles = "";
        // Leaflet still needs the handle after this event.
        const shape = now();
        setTimeout(() => dropped(shape));
      })
      .addTo(this.#layers.handles);
  }
}

/** @type {WeakMap<object, ShapeMap>} */
const maps = new WeakMap();

/** The map lives for as long as this node is drawn. @param {Scene} scene */
export function shapeMap(scene, more = {}) {
  /** @typedef {{ el: any }} Drawn */
  return h("div", {
    class: "shape-map",
    key: "map",
    role: "application",
    "aria-label": "Map",
    onVnodeMounted: (/** @type {Drawn} */ { el }) => maps.set(el, new ShapeMap(el, scene)),
    onVnodeUpdated: (/** @type {Drawn} */ { el }) => maps.get(el)?.show(scene),
    onVnodeBeforeUnmount: (/** @type {Drawn} */ { el }) => maps.get(el)?.close(),
    ...more,
  });
}
