// @ts-nocheck
// The main view, of a past storm, under a time slider.

import { approachCaption, FIELD, scene } from "../now/scene.js";
import { cards } from "../now/zones.js";
import { get, keepUp } from "../shared/api.js";
import { caption, drawApproach, drawField, FieldTrace } from "../shared/charts.js";
import { button, h, render } from "../shared/dom.js";
import { rank, worstFirst } from "../shared/follow.js";
import { clock, day, site } from "../shared/site.js";
import { iso, seconds, sentence } from "../shared/words.js";

const FRAME_MS = 400;
const FRAMES = 120;

/** The site's worst level along the period, greyed where nothing is stored, as CSS gradients. */
function track(events, silences, { startS, endS }) {
  const at = (time) => `${(100 * Math.max(0, seconds(time) - startS)) / (endS - startS)}%`;
  const gradient = (stops) => `linear-gradient(to right, ${stops.join()})`;
  const levels = new Map();
  const stops = [];
  let worst = "unknown";
  for (const { zone, level, since } of events) {
    stops.push(`var(--${worst}) 0 ${at(since)}`);
    worst = [...levels.set(zone, level).values()].reduce((a, b) => (rank(b) > rank(a) ? b : a));
  }
  const gaps = silences.map(([from, to]) =>
    gradient([`#0000 ${at(from)}`, `var(--unknown) 0 ${at(to)}`, "#0000 0"]),
  );
  return [...gaps, gradient([...stops, `var(--${worst}) 0 100%`])].join();
}

/** @type {import("../views.js").View} */
const replayView = (page) => {
  const { signal } = page;
  const { top, zones: zonesElement, map, field, approach } = scene(page);
  const shown = () => !signal.aborted;
  let storm = null;

  function drawSlider() {
    const { span, atS, playing, problem } = storm;
    const query = new URLSearchParams({ from: iso(span.startS), to: iso(span.endS) });
    render(
      h("div", { class: "panel slider" }, [
        h("strong", ["Replay ", h("time", `${day(atS)}, ${clock(atS)}`)]),
        button(playing ? "Pause" : "Play", () =>
          move(atS < span.endS ? atS : span.startS, !playing),
        ),
        h("input", {
          type: "range",
          min: span.startS,
          max: span.endS,
          step: 10,
          value: atS,
          "aria-label": "Time",
          "aria-valuetext": clock(atS),
          style: { "--track": storm.track },
          onInput: (event) => move(+event.target.value, false),
        }),
        h("a", { class: "button", href: `/report?${query}` }, "Report"),
        h("a", { class: "button primary", href: "#now" }, "Back to now"),
        problem && h("p", { class: "problem" }, sentence(problem)),
      ]),
      top,
    );
  }

  function move(atS, playing) {
    Object.assign(storm, { atS, playing });
    drawSlider();
    refresh();
  }

  async function frame() {
    const mine = storm;
    if (!shown() || !mine) return;
    const { span } = mine;
    if (mine.playing) {
      mine.atS = Math.min(span.endS, mine.atS + (span.endS - span.startS) / FRAMES);
      mine.playing = mine.atS < span.endS;
    }
    const { atS } = mine;
    if (atS === mine.drawnS) return;
    mine.drawnS = atS;
    const { zones, picture } = await get("history/moment", { at: iso(atS) });
    if (!shown() || mine !== storm) return;
    const unrecorded = {
      level: "unknown",
      reasons: [{ text: "No level is stored for this time" }],
    };
    const states = worstFirst(
      site.zones.map(
        ({ name }) => zones.find((z) => z.zone === name) ?? { zone: name, ...unrecorded },
      ),
    );
    drawSlider();
    render(cards(states, atS, true), zonesElement);
    map.showLevels(states);
    map.showLayers(picture);
    map.showStrikes(mine.strikes, atS);
    map.setStale(false);
    caption(field, FIELD);
    caption(approach, approachCaption());
    await drawField(field, { ...span, cursorS: atS }, mine.field);
    await drawApproach(approach, { ...span, cursorS: atS }, mine.strikes);
  }

  function failed(error) {
    if (!shown()) return;
    Object.assign(storm, { problem: error.message, playing: false });
    map.setStale(true);
    drawSlider();
  }

  const refresh = keepUp(FRAME_MS, frame, failed, signal);
  return {
    async go(from, to) {
      const span = { startS: +from, endS: +to };
      const mine = { span, atS: span.startS, strikes: [], field: [] };
      storm = mine;
      render(null, zonesElement);
      map.setStale(true);
      drawSlider();
      const period = { from: iso(span.startS), to: iso(span.endS) };
      try {
        const events = await get("history/levels", period);
        mine.track = track(events, await get("history/silences", period), span);
        const first = events.find(
          (event) => event.level === "warning" && seconds(event.since) > span.startS,
        );
        if (first) mine.atS = Math.ceil(seconds(first.since) / 10) * 10;
        mine.field = await new FieldTrace().update(span);
        mine.strikes = (await get("history/strikes", period)).strikes;
      } catch (error) {
        mine.problem = error.message;
      }
      mine.drawnS = null;
      refresh();
    },
  };
};
export default replayView;
