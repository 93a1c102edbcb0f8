// Drawing the zones, on the page and in the widget.
/**
 * @import { Schema } from "types/api"
 * @import { Status } from "./follow.js"
 * @typedef {Schema["PublicZone"]} Zone
 */
import { follow, stopwatch } from "./follow.js";

const MOST_NAMED = 3;
// The console's shapes, so that a level is known without its colour.
const SHAPES = {
  clear: "M12 1a11 11 0 1 0 0 22 11 11 0 0 0 0-22zM10.3 17.2 5.4 12.3l1.9-1.9 3 3 6.4-6.4 1.9 1.9z",
  watch: "M12 1 24 22H0zM10.7 8.5h2.6v7h-2.6zm0 8.5h2.6v2.6h-2.6z",
  warning: "M7.4 1h9.2L23 7.4v9.2L16.6 23H7.4L1 16.6V7.4zM14 4 7 13.3h4.2L10 20l7-9.5h-4.3z",
  unknown:
    "M12 0l12 12-12 12L0 12zM8.2 9.6a3.8 3.8 0 1 1 5.7 3.3c-.6.4-.8.7-.8 1.5h-2.3c0-1.8.8-2.7 1.9-3.4a1.5 1.5 0 1 0-2.2-1.4zm2.6 6h2.3v2.3h-2.3z",
};
const WITHOUT = {
  checking: ["unknown", "Checking", "Treat as unsafe until a level shows."],
  lost: ["lost", "No contact", "This page is not being updated. Treat as unsafe."],
};

/** @param {string} selector @param {ParentNode} within */
export const $ = (selector, within = document) =>
  /** @type {HTMLElement} */ (within.querySelector(selector));

const wanted = new URLSearchParams(location.search).get("zone");
/** @type {(() => void)[]} */
let countdowns = [];
/** @type {((zones: Zone[]) => void)[]} */
const listeners = [];
/** @type {Zone[] | undefined} */
let latest;

/** The zones that this page's address asks for. @param {Zone[]} zones */
export function chosen(zones) {
  const one = zones.find(({ key }) => key === wanted) ?? zones.find(({ name }) => name === wanted);
  return wanted === null ? zones : one ? [one] : [];
}

/**
 * Without contact, an order to be inside stays on the page. Nothing else does.
 * @param {Zone} zone @returns {Zone}
 */
function withoutContact(zone) {
  const bare = { ...zone, earliest_clear: null, drill: false, day: null };
  if (["warning", "shelter", "blind-watch"].includes(zone.condition)) return bare;
  const words = { heading: "Unknown", advice: "Treat as unsafe." };
  return { ...bare, ...words, level: "unknown", condition: "unknown" };
}

/** @param {HTMLElement} wait @param {Zone} zone @param {() => number} nowMs */
function countDown(wait, { earliest_clear, until }, nowMs) {
  const leftS = Math.max(0, Math.ceil((Date.parse(earliest_clear ?? "") - nowMs()) / 1000));
  const time = new Date(1000 * leftS).toISOString().slice(14, 19);
  const hours = Math.floor(leftS / 3600);
  $("b", wait).textContent = leftS ? `${hours ? `${hours}:` : ""}${time}` : "";
  $("span", wait).textContent = leftS
    ? `to the all-clear, ${until} at the earliest`
    : "Not clear yet. Wait for the all-clear.";
}

/** @param {Zone} zone @param {() => number} nowMs */
function card(zone, nowMs) {
  const item = $(
    "li",
    document.importNode(/** @type {HTMLTemplateElement} */ ($("#card")).content, true),
  );
  item.classList.add(zone.condition);
  item.dataset.zone = zone.name;
  $("h2", item).textContent = zone.title;
  $("path", item).setAttribute("d", SHAPES[zone.level]);
  $(".heading", item).textContent = zone.heading;
  $(".advice", item).textContent = zone.drill ? "There is no real warning." : zone.advice;
  if (!zone.drill) $(".drill", item).remove();
  const [wait, day] = [$(".wait", item), $(".day", item)];
  if (zone.earliest_clear) countdowns.push(() => countDown(wait, zone, nowMs));
  else wait.remove();
  if (!zone.day) day.remove();
  $("span", day).textContent = zone.day?.summary ?? "";
  for (const [index, { hour, risk }] of (zone.day?.hours ?? []).entries()) {
    const bar = $("ol", day).appendChild(document.createElement("li"));
    bar.dataset.risk = risk;
    bar.textContent = index % 4 ? "" : `${hour}:00`.padStart(5, "0");
  }
  return item;
}

/** The look, heading and text of the band. @param {Zone[]} zones The gravest first. */
function summary(zones) {
  if (!zones.length) return ["unknown", "Unknown", "This zone is not shown here. Treat as unsafe."];
  const [{ condition, heading, advice }] = zones;
  if (zones.length === 1) return [condition, heading, advice];
  const alike = zones.filter((zone) => zone.condition === condition);
  if (alike.length === zones.length) return [condition, heading, "Every zone on this page."];
  const named = alike.slice(0, MOST_NAMED).map(({ title }) => title);
  const more = alike.length - named.length;
  const others = zones.filter(({ level }) => level !== "clear").length - alike.length;
  const rest = others ? ` ${others} other ${others > 1 ? "zones are" : "zone is"} not clear.` : "";
  return [condition, heading, `${named.join(", ")}${more ? ` and ${more} more` : ""}.${rest}`];
}

/** @param {Status} status */
function draw({ board, contact }) {
  const [live, all] = [contact === "live", board?.zones ?? []];
  const zones = live ? chosen(all) : chosen(all).map(withoutContact);
  const [age, timeMs] = [stopwatch(), Date.parse(board?.time ?? "")];
  countdowns = [];
  $("#zones").replaceChildren(...zones.map((zone) => card(zone, () => timeMs + age())));
  tick();

  const [band, [look, heading, text]] = [
    $("#band"),
    contact === "live" ? summary(zones) : WITHOUT[contact],
  ];
  band.className = `band ${look}${live && zones.length === 1 ? " unseen" : ""}`;
  // A screen reader says the band again whenever it is written.
  if ($("strong", band).textContent !== heading) $("strong", band).textContent = heading;
  if ($("span", band).textContent !== text) $("span", band).textContent = text;
  $("#clock").textContent = board ? `${live ? "Live" : "Last heard"} ${board.clock}` : "";
  if (board) $("#site").textContent = board.title;
  document.title = `${live && look === "clear" ? "Lightning" : heading}: ${$("#site").textContent}`;
  $("#others")?.toggleAttribute("hidden", zones.length === all.length);
  if (!live) return;
  latest = all;
  for (const listener of listeners) listener(all);
}

function tick() {
  for (const countdown of countdowns) countdown();
}

/** It is given the public zones now, and at every answer. @param {(zones: Zone[]) => void} listener */
export function onZones(listener) {
  listeners.push(listener);
  if (latest) listener(latest);
}

$("footer a")?.setAttribute("href", `./${location.search}`);
setInterval(tick, 250);
follow(draw);
