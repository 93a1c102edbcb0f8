// The search, the groups and the pages of a long list, and word of what they leave out.
/** @import { Schema } from "types/api" */
import { $, element, link, zonesIn } from "./elements.js";

const TYPING_MS = 250;

// The widget has none of these.
const [search, groups] = [/** @type {HTMLInputElement | null} */ ($("#search")), $("#groups")];
/** @type {{ previous?: number | null, next?: number }} */
let pages = {};

/** @param {(search: string, start: number) => void} ask */
export function onFinding(ask) {
  if (!search) return;
  let timer = 0;
  search.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => ask(search.value, 0), TYPING_MS);
  });
  for (const turn of /** @type {const} */ (["previous", "next"]))
    $(`#${turn}`).addEventListener("click", () => {
      ask(search.value, pages[turn] ?? 0);
      scrollTo(0, 0);
    });
  $("#sign")?.setAttribute("href", `${$("#sign").getAttribute("href")}${location.search}`);
}

/** @param {number} count */
const notClear = (count) => `${count} ${count === 1 ? "is" : "are"} not clear`;

/** Without contact a group has no level. @param {Schema["PublicGroup"]} group @param {boolean} live */
function groupRow({ name, tallies }, live) {
  const row = link({ group: name }, "");
  row.append(element("b", name));
  for (const { condition, heading, count } of live ? tallies : [])
    row.append(element("span", `${heading}: ${count}`, { className: `chip ${condition}` }));
  return row;
}

/** @param {Schema["Board"] | undefined} board @param {boolean} live */
export function drawFinding(board, live) {
  const { zones = [], tallies = [], start = 0, found = 0, total = 0 } = board ?? {};
  const within = zonesIn(tallies);
  const unsafe =
    zonesIn(tallies.filter(({ condition }) => condition !== "clear")) -
    zones.filter(({ level }) => level !== "clear").length;
  const unlisted = within - zones.length;
  $("#unlisted").hidden = !unlisted;
  $("#unlisted").textContent =
    `${found ? "" : "No zone matches. "}Not listed here: ${unlisted} of ${within} zones.` +
    (live && unsafe ? ` Of those, ${notClear(unsafe)}.` : "");
  if (!search) return;

  search.hidden = !(board?.has_search && within > 1);
  const listed = board?.groups ?? [];
  const more = (board?.groups_found ?? 0) - listed.length;
  groups.hidden = !listed.length;
  groups.replaceChildren(...listed.map((group) => groupRow(group, live)));
  if (more) groups.append(element("p", `Search to find the other ${more} groups`));

  const end = start + zones.length;
  pages = { previous: board?.previous, next: end < found ? end : undefined };
  $("#pages").hidden = found === zones.length;
  for (const turn of /** @type {const} */ (["previous", "next"]))
    $(`#${turn}`).toggleAttribute("disabled", typeof pages[turn] !== "number");

  const elsewhere = live && board?.has_search ? board.unsafe_elsewhere : 0;
  $("#others").hidden = within === total;
  $("#others span").textContent = elsewhere ? `Of the other zones, ${notClear(elsewhere)}.` : "";
}
