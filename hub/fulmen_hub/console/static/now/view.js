// @ts-nocheck
// The main view, of the present.
import { get, keepUp } from "../shared/api.js";
import { caption, drawApproach, drawField, FieldTrace } from "../shared/charts.js";
import { render } from "../shared/dom.js";
import { seconds } from "../shared/words.js";
import { updateDays } from "./day_ahead.js";
import { approachCaption, FIELD, scene } from "./scene.js";
import { cards } from "./zones.js";

const HOUR_S = 3600;
const DAYS_EVERY_MS = 5000;
const MAP_TIMEOUT_MS = 8000;

/** @type {import("../views.js").View} */
const nowView = (page) => {
  const { signal, status } = page;
  const { zones: zonesElement, map, field, approach } = scene(page);
  const shown = () => !signal.aborted;
  let strikes = [];
  let cursor = "";
  const trace = new FieldTrace();
  const lastHour = () => ({ startS: status().timeS - HOUR_S, endS: status().timeS });

  async function updateMap() {
    if (!shown()) return;
    const [picture, news] = await Promise.all([
      get("map", {}, { timeoutMs: MAP_TIMEOUT_MS }),
      get("strikes", { after: cursor }, { timeoutMs: MAP_TIMEOUT_MS }),
    ]);
    const nowS = Math.max(seconds(picture.time), status().timeS ?? 0);
    // A strike stamped in the future counts from its arrival, as it does in the rules.
    for (const strike of news.strikes) strike[0] = Math.min(strike[0], nowS);
    strikes = (news.whole ? [] : strikes.filter(([timeS]) => timeS > nowS - HOUR_S)).concat(
      news.strikes,
    );
    cursor = news.cursor;
    if (!shown()) return;
    map.showLayers(picture);
    map.showStrikes(strikes, nowS);
    map.setStale(Boolean(status().lost));
    if (news.whole) refreshers[1]();
  }

  async function updateCharts() {
    if (!shown() || !status().timeS) return;
    const span = lastHour();
    caption(approach, approachCaption(), status().lost && { message: status().lost });
    await drawApproach(approach, span, strikes);
    const rows = await trace.update(span);
    if (!shown()) return;
    caption(field, FIELD);
    await drawField(field, span, rows);
  }

  const refreshers = [
    keepUp(1000, updateMap, () => map.setStale(true), signal),
    keepUp(3000, updateCharts, (error) => caption(field, FIELD, error), signal),
    // A day that is not renewed runs out by itself.
    keepUp(
      DAYS_EVERY_MS,
      async () => shown() && updateDays(),
      () => {},
      signal,
    ),
  ];
  return {
    show({ zones, timeS, lost }) {
      render(cards(zones, timeS), zonesElement);
      map.showLevels(zones);
      if (lost) map.setStale(true);
    },
  };
};
export default nowView;
