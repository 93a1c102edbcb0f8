// The cards, map and charts of a past period, under a time slider.
/** @import { Schema } from "types/api" */
/** @import { Loaded } from "../shared/keyed.js" */
/** @import { Period } from "./period.js" */
import { Finder } from "../now/finder.js";
import { approachCaption, FIELD, hasFieldChart, MOST_MILLS, scene } from "../now/scene.js";
import { get } from "../shared/api.js";
import { caption, drawApproach, drawField } from "../shared/charts.js";
import { button, h, render } from "../shared/dom.js";
import { loadField } from "../shared/field.js";
import { worstFirst } from "../shared/follow.js";
import { dataOf, Keyed, whenReady } from "../shared/keyed.js";
import { second, site } from "../shared/site.js";
import { seconds } from "../shared/words.js";
import { stamp } from "./calendar.js";
import { address, link } from "./lists.js";
import { MomentLoader } from "./moments.js";
import { asQuery, periodOf } from "./period.js";
import { track } from "./track.js";
import { whereOf } from "./where.js";

const FRAME_MS = 400;
const FRAMES = 120;
const STEP_S = 10;

/** @param {Schema["Stretch"]} stretch */
const periodIn = ({ start, end }) => ({ startS: seconds(start), endS: seconds(end) });

/** @template K, D @param {Loaded<K, D> | undefined} shown */
const problemOf = (shown) => shown?.state === "failed" && { message: shown.problem };

/** A replay opens at its first new warning. @param {Schema["Timeline"]} timeline */
function openingS(timeline) {
  const { startS, endS } = periodIn(timeline);
  const first = timeline.levels.find(
    (one) => one.level === "warning" && seconds(one.start) > startS,
  );
  const atS = seconds((first ?? timeline.levels[0] ?? timeline).start);
  return Math.min(Math.floor(endS), startS + Math.ceil((atS - startS) / STEP_S) * STEP_S);
}

/** @type {import("../views.js").View} */
const replayView = (page) => {
  const { signal } = page;
  const { top, zones, map, field, approach } = scene(page);
  const loader = new MomentLoader();
  const finder = new Finder({
    past: true,
    changed(narrowed) {
      draw();
      if (narrowed) map.frame(finder.found);
    },
  });
  /** The timer of the next frame, while the replay plays. */
  let playing = 0;
  /** @type {import("./where.js").Where | undefined} */
  let where;
  /** @type {typeof where} */
  let framed;

  /** @type {Keyed<Period, Schema["Timeline"]>} */
  const timeline = new Keyed({
    signal,
    load: (key, limits) => get("history/timeline", asQuery(key), limits),
    draw(shown) {
      if (shown.state === "ready") {
        for (const part of [readings, strikes]) part.want({ ...periodIn(shown.data), where });
        moveTo(openingS(shown.data));
      }
      draw();
    },
  });
  const readings = new Keyed({
    signal,
    draw,
    load: async (/** @type {Period} */ key, limits) =>
      site.stations.filter(({ mill }) => mill).length > MOST_MILLS
        ? undefined
        : loadField(key, limits),
  });
  const strikes = new Keyed({
    signal,
    draw,
    load: async (/** @type {Period} */ key, limits) => ({
      rows: (await get("history/strikes", asQuery(key), limits)).strikes,
      gaps: await get("history/strike-gaps", asQuery(key), limits),
    }),
  });
  /** @type {Keyed<import("./moments.js").Key, import("./moments.js").Moment>} */
  const moment = new Keyed({
    signal,
    load: (key, limits) => loader.load(key, limits.signal),
    draw(shown) {
      if (shown.state === "failed") pause();
      // A frame that was fetched ahead comes before the screen is next painted.
      if (!(playing && shown.state === "loading" && loader.has(shown.key))) draw();
    },
  });

  /** @param {number} atS */
  function keyAt(atS) {
    const settings = dataOf(timeline.shown)?.settings ?? [];
    return {
      atS,
      zone: where?.ids,
      settingsFrom: settings.findLast(({ start }) => seconds(start) <= atS)?.start,
    };
  }

  /** @param {number} atS */
  const moveTo = (atS) => moment.want(keyAt(atS));

  function pause() {
    clearTimeout(playing);
    playing = 0;
  }
  signal.addEventListener("abort", pause);

  /** @param {Period} period @param {number} fromS */
  function play(period, fromS) {
    const endS = Math.floor(period.endS);
    const stepS = Math.ceil((endS - period.startS) / FRAMES / STEP_S) * STEP_S;
    const frame = setTimeout(async () => {
      const atS = Math.min(endS, fromS + stepS);
      await loader.fetchAhead(keyAt(atS));
      if (playing !== frame) return;
      if (atS < endS) play(period, atS);
      else pause();
      moveTo(atS);
    }, FRAME_MS);
    playing = frame;
  }

  /** @param {Schema["Timeline"]} whole @param {number} atS */
  function controls(whole, atS) {
    const period = { ...periodIn(whole), where };
    function playOrPause() {
      const fromS = atS < Math.floor(period.endS) ? atS : period.startS;
      if (playing) pause();
      else {
        play(period, fromS);
        moveTo(fromS);
      }
      draw();
    }
    return [
      h("time", stamp(atS, second)),
      button(playing ? "Pause" : "Play", playOrPause),
      h("div", { class: "scrubber" }, [
        track(whole, period),
        h("input", {
          type: "range",
          min: period.startS,
          max: Math.floor(period.endS),
          step: STEP_S,
          value: atS,
          "aria-label": "Time",
          "aria-valuetext": stamp(atS, second),
          onInput(/** @type {Event} */ event) {
            pause();
            moveTo(/** @type {HTMLInputElement} */ (event.target).valueAsNumber);
          },
        }),
      ]),
      link("Report", address("/report", period)),
    ];
  }

  /** @param {import("../shared/dom.js").Child} middle @param {import("../shared/dom.js").Child[]} notes */
  function drawTop(middle, notes = []) {
    const parts = [timeline, moment, readings, strikes];
    const failed = parts.filter(({ shown }) => shown?.state === "failed");
    const again = button("Try again", () => Promise.all(failed.map((part) => part.refresh())));
    render(
      h("div", { class: "panel slider" }, [
        h("strong", where ? `Replay of ${where.title} alone` : "Replay"),
        middle,
        failed.length > 0 && again,
        h("a", { class: "button primary", href: "#now" }, "Back to now"),
        ...notes.map((note) => note && h("p", { class: "gap" }, [note])),
      ]),
      top,
    );
  }

  /** Everything is drawn from the loaders' present keys, so nothing of another time can stay. */
  function draw() {
    if (!timeline.shown) return;
    const whole = dataOf(timeline.shown);
    const shown = whole && moment.shown;
    const then = dataOf(shown);
    const [found, lacking] = [whole && dataOf(strikes.shown), problemOf(strikes.shown)];
    const states = worstFirst(then?.zones ?? []);

    if (whole && shown) {
      drawTop(controls(whole, shown.key.atS), [
        then?.thinned && "This time has been thinned: its strikes and full readings are deleted",
        then?.zones.some((zone) => zone.covered && !zone.covered_by.length) &&
          "What covered the zones at this time is not on record, so the map shows no coverage",
        lacking && `Strikes are not shown: ${lacking.message}`,
      ]);
    } else drawTop(whenReady(timeline.shown, () => null));

    // The cards' place keeps its height while they load, so that the page does not jump.
    const style = { minHeight: `${zones.firstElementChild?.clientHeight ?? 0}px` };
    if (shown && states.length > 0) render(finder.draw(states, shown.key.atS), zones);
    else {
      const none = h("p", { class: "band unknown" }, "The hub has no record of this time");
      render(h("section", { style }, [shown && whenReady(shown, () => none)]), zones);
    }

    if (shown && then) {
      map.showPlan(then.plan.zones, then.plan.stations, then.planAt);
      // The other zones' levels were not asked for, and are drawn as unknown.
      if (where && framed !== where) map.frame(states.map(({ zone }) => zone));
      framed = where;
      map.showLevels(states);
      map.showLayers(then.picture);
      map.showStrikes(found?.rows ?? [], shown.key.atS);
      map.setStale(false);
      field.hidden = !hasFieldChart(then.plan.stations);
      approach.hidden = !Object.values(then.plan.feeds).includes("strikes");
    } else map.clear();

    const period = whole ? periodIn(whole) : timeline.shown.key;
    const span = { ...period, cursorS: shown?.key.atS, zones: then?.plan.zones };
    caption(field, FIELD, problemOf(readings.shown));
    caption(approach, approachCaption(), lacking);
    drawField(field, span, whole && dataOf(readings.shown));
    drawApproach(approach, span, found?.rows ?? [], found?.gaps);
  }

  return {
    go(from, to, part = "") {
      pause();
      const period = periodOf(from, to);
      where = whereOf(part, page.status().zones);
      if (period && where?.ids.length !== 0) timeline.want({ ...period, where });
      else location.replace("#history");
    },
    siteChanged: draw,
  };
};
export default replayView;
