// The main view, of the present.
/** @import { Schema } from "types/api" */
/** @import { Status } from "../shared/follow.js" */
/** @import { Field } from "../shared/field.js" */
import { get } from "../shared/api.js";
import { caption, drawApproach, drawField } from "../shared/charts.js";
import { render } from "../shared/dom.js";
import { loadField } from "../shared/field.js";
import { severity, wantInFull } from "../shared/follow.js";
import { dataOf, Keyed } from "../shared/keyed.js";
import { addressOf, groupInView, MOST_IN_FULL } from "../shared/many.js";
import { site } from "../shared/site.js";
import { iso, seconds } from "../shared/words.js";
import { followDays } from "./day_ahead.js";
import { Finder } from "./finder.js";
import { approachCaption, FIELD, scene } from "./scene.js";

const HOUR_S = 3600;
const MAP_TIMEOUT_MS = 8000;
// Past this many, the hub is asked to thin the whole hour afresh.
const MOST_THINNED = 60_000;

/**
 * The map's layers and the last hour's strikes, of which only new ones are fetched.
 * @typedef {{ picture: Schema["MapLayers"], strikes: number[][], cursor: string, known: string, thinned: boolean }} Weather
 * @param {number} statusS @param {import("../map/site_map.js").Box} box @param {{ signal: AbortSignal, before?: Weather }} given
 * @returns {Promise<Weather>}
 */
async function loadWeather(statusS, box, { signal, before }) {
  const limits = { signal, timeoutMs: MAP_TIMEOUT_MS };
  const after =
    before?.thinned && before.strikes.length > MOST_THINNED ? undefined : before?.cursor;
  const [{ picture, cursor: known, kept: unchanged }, news] = await Promise.all([
    get("map/news", { ...box, known: before?.known }, limits),
    get("strikes", { ...box, after }, limits),
  ]);
  for (const name of unchanged) {
    if (before && name === "sight") picture.sight = before.picture.sight;
    else if (before) picture.layers[name] = before.picture.layers[name];
  }
  const nowS = Math.max(seconds(picture.time), statusS);
  // A strike stamped in the future counts from its arrival, as it does in the rules.
  for (const strike of news.strikes) strike[0] = Math.min(strike[0], nowS);
  const kept =
    news.whole || !before ? [] : before.strikes.filter(([timeS]) => timeS > nowS - HOUR_S);
  return {
    picture,
    strikes: kept.concat(news.strikes),
    cursor: news.cursor,
    known,
    thinned: news.thinned,
  };
}

/** @param {Element} card @param {Element} list */
function isInView(card, list) {
  const [own, around] = [card.getBoundingClientRect(), list.getBoundingClientRect()];
  return own.bottom > Math.max(0, around.top) && own.top < Math.min(innerHeight, around.bottom);
}

/** @type {import("../views.js").View} */
const nowView = (page) => {
  const { signal, status } = page;
  const { zones: list, map, field, approach, showSite } = scene(page);
  const lastHour = () => ({ startS: status().timeS - HOUR_S, endS: status().timeS });
  /** @type {Map<string, number>} */
  let severities = new Map();

  // Each is keyed by the site's edition, since distances and mills follow the settings.
  const weather = new Keyed({
    signal,
    everyMs: 1000,
    /** @param {string} _edition @param {{ signal: AbortSignal, before?: Weather }} given */
    load: (_edition, given) => loadWeather(status().timeS, map.box(), given),
    draw(shown) {
      map.setStale(shown.state !== "ready" || Boolean(status().lost));
      const problem = shown.state === "failed" ? shown.problem : status().lost;
      caption(approach, approachCaption(), problem ? { message: problem } : null);
      if (shown.state !== "ready") return;
      const { picture, strikes, thinned } = shown.data;
      map.showLayers(picture);
      map.showStrikes(strikes, Math.max(seconds(picture.time), status().timeS), thinned);
      drawApproach(approach, lastHour(), strikes, thinned ? undefined : dataOf(gaps.shown));
    },
  });
  // The next answer about the weather draws these.
  const gaps = new Keyed({
    signal,
    everyMs: 5000,
    /** @param {string} _edition @param {{ signal: AbortSignal }} given */
    load: (_edition, { signal }) =>
      get("history/strike-gaps", { from: iso(lastHour().startS) }, { signal }),
    draw() {},
  });
  const trace = new Keyed({
    signal,
    everyMs: 3000,
    /** @param {string} _edition @param {{ signal: AbortSignal, before?: Field }} given */
    load: (_edition, given) => loadField(lastHour(), given),
    draw(shown) {
      caption(field, FIELD, shown.state === "failed" && { message: shown.problem });
      drawField(field, lastHour(), dataOf(shown));
    },
  });
  const days = followDays(signal);
  const finder = new Finder({
    open: (group) => location.assign(addressOf(group)),
    changed(narrowed) {
      drawCards(status());
      if (narrowed) map.frame(finder.found);
    },
  });

  function load() {
    weather.want(site.edition);
    if (!approach.hidden) gaps.want(site.edition);
    if (!field.hidden) trace.want(site.edition);
  }

  /** A card that someone is looking at stays in view when it moves up the list. @param {Status} now */
  function drawCards({ zones, timeS }) {
    const risen = zones
      .filter((zone) => severity(zone) > (severities.get(zone.zone) ?? Infinity))
      .filter((zone) => finder.drawn.includes(zone.zone))
      .map((zone) => list.querySelector(`[data-zone="${CSS.escape(zone.zone)}"]`))
      .find((card) => card && isInView(card, list));
    severities = new Map(zones.map((zone) => [zone.zone, severity(zone)]));
    render(finder.draw(zones, timeS), list);
    const some = zones.length > MOST_IN_FULL ? finder.drawn.toSorted() : undefined;
    wantInFull(some ?? []);
    if (some?.length !== 0) days.want({ edition: site.edition, zone: some });
    risen?.scrollIntoView({ block: "nearest" });
  }

  load();
  return {
    go: () => finder.show(groupInView()),
    show(now) {
      drawCards(now);
      map.showLevels(now.zones);
      if (now.lost) map.setStale(true);
    },
    siteChanged() {
      showSite();
      load();
    },
  };
};
export default nowView;
