// @ts-nocheck
// Taking a station, a sensor or a feed out of service, and putting it back.
import { act, atOnce, note } from "../shared/actions.js";
import { ask, choice, input } from "../shared/ask.js";
import { fromInput, site, toInput } from "../shared/site.js";

const SENSORS = ["mill", "microphone", "antenna", "detector"];

export const putBack = (source) =>
  atOnce({ kind: "in_service", source }, `${source} is back in service`);

export function takeOut(name, nowS) {
  const sensors =
    name in site.feeds ? [] : SENSORS.map((sensor) => [`${name}/${sensor}`, `Only its ${sensor}`]);
  ask({
    title: `Take ${name} out of service`,
    about:
      "It will raise no new alarm and give no coverage, so zones that need it turn unknown. Running waits go on.",
    fields: [
      choice("What", "source", [[name, `All of ${name}`], ...sensors]),
      input(`Until (${site.time_zone})`, "until", {
        type: "datetime-local",
        required: true,
        value: toInput(nowS() + 3600),
        min: toInput(nowS() + 60),
        max: toInput(nowS() + 29 * 86_400),
      }),
      note(),
    ],
    verb: "Take out of service",
    submit: ({ until, ...values }) =>
      act(
        { kind: "out_of_service", duration_s: fromInput(until) - nowS(), ...values },
        `${values.source} is out of service`,
      ),
  });
}
