// Drawing the zones, on the page and in the widget.
/**
 * @import { Schema } from "types/api"
 * @import { Status } from "./follow.js"
 * @typedef {Schema["PublicZone"]} Zone
 * @typedef {Schema["Board"]} Board
 */
import { $, link, zonesIn } from "./elements.js";
import { drawFinding, onFinding } from "./finding.js";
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

/** @type {(() => void)[]} */
let countdowns = [];
/** @type {((board: Board) => void)[]} */
const listeners = [];
/** @type {Board | undefined} */
let latest;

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

/** @param {Zone} zone @param {() => number} nowMs @param {boolean} linked */
function card(zone, nowMs, linked) {
  const item = $(
    "li",
    document.importNode(/** @type {HTMLTemplateElement} */ ($("#card")).content, true),
  );
  item.classList.add(zone.condition);
  item.dataset.zone = zone.name;
  $("h2", item).append(linked ? link({ zone: zone.key }, zone.title) : zone.title);
  if (linked && zone.group) $("h2", item).append(" ", link({ group: zone.group }, zone.group));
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

/** The look, heading and text of the band. No search or page of the list changes it. @param {Board} board */
function summary({ zones, tallies }) {
  const total = zonesIn(tallies);
  if (!total) {
    const what = new URLSearchParams(location.search).has("zone") ? "zone" : "group";
    return ["unknown", "Unknown", `This ${what} is not shown here. Treat as unsafe.`];
  }
  const [{ condition, heading, count }, ...milder] = tallies;
  const others = zonesIn(milder.filter((one) => one.condition !== "clear"));
  const rest = others ? ` ${others} other ${others > 1 ? "zones are" : "zone is"} not clear.` : "";
  if (zones.length < total)
    return [
      condition,
      heading,
      `${count === total ? "All" : `${count} of`} ${total} zones.${rest}`,
    ];
  if (total === 1) return [condition, heading, zones[0].advice];
  const alike = zones.filter((zone) => zone.condition === condition);
  if (alike.length === zones.length) return [condition, heading, "Every zone on this page."];
  const named = alike.slice(0, MOST_NAMED).map(({ title }) => title);
  const more = alike.length - named.length;
  return [condition, heading, `${named.join(", ")}${more ? ` and ${more} more` : ""}.${rest}`];
}

/** @param {Status} status */
function draw({ board, contact }) {
  const live = contact === "live";
  const zones = (live ? board?.zones : board?.zones.map(withoutContact)) ?? [];
  const focused = document.activeElement?.closest("#zones a, #groups a")?.getAttribute("href");
  const [age, timeMs] = [stopwatch(), Date.parse(board?.time ?? "")];
  countdowns = [];
  $("#zones").replaceChildren(
    ...zones.map((zone) =>
      card(zone, () => timeMs + age(), Boolean(board?.has_search && $("#search"))),
    ),
  );
  tick();
  drawFinding(board, live);
  if (focused) $(`main a[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });

  const [band, [look, heading, text]] = [
    $("#band"),
    live && board ? summary(board) : WITHOUT[live ? "checking" : contact],
  ];
  band.className = `band ${look}${live && zones.length === 1 && zonesIn(board?.tallies ?? []) === 1 ? " unseen" : ""}`;
  // A screen reader says the band again whenever it is written.
  if ($("strong", band).textContent !== heading) $("strong", band).textContent = heading;
  if ($("span", band).textContent !== text) $("span", band).textContent = text;
  $("#clock").textContent = board ? `${live ? "Live" : "Last heard"} ${board.clock}` : "";
  if (board) $("#site").textContent = board.title;
  document.title = `${live && look === "clear" ? "Lightning" : heading}: ${$("#site").textContent}`;
  if (!live || !board) return;
  latest = board;
  for (const listener of listeners) listener(board);
}

function tick() {
  for (const countdown of countdowns) countdown();
}

/** It is given the board now, and at every answer. @param {(board: Board) => void} listener */
export function onBoard(listener) {
  listeners.push(listener);
  if (latest) listener(latest);
}

$("footer a")?.setAttribute("href", `./${location.search}`);
setInterval(tick, 250);
onFinding(follow(draw));
