// Taking a station, a sensor or a feed out of service, and putting it back.
/** @import { Source } from "./health.js" */
import { act, atOnce } from "../shared/actions.js";
import { ask, choice, input } from "../shared/ask.js";
import { fromInput, site, toInput } from "../shared/site.js";

/** "The mill at tower" for `tower/mill`. @param {string} source */
function described(source) {
  const [name, sensor] = source.split("/");
  return sensor ? `The ${sensor} at ${name}` : name;
}

/** @param {string} source */
export const putBack = (source) =>
  atOnce({ kind: "in_service", source }, `${described(source)} is back in service`);

/** @param {string} name @param {Source} source @param {() => number} nowS */
export function takeOut(name, source, nowS) {
  const sensors = source.sensors
    .map((sensor) => [`${name}/${sensor}`, `Only its ${sensor}`])
    .filter(([sensor]) => source.out_of_service.every((out) => out.source !== sensor));
  ask({
    title: `Take ${name} out of service`,
    about:
      "It will raise no new alarm and give no coverage, so zones that need it turn unknown. Running waits go on.",
    fields: [
      sensors.length > 0 && choice("What", "source", [[name, `All of ${name}`], ...sensors]),
      input(`Until (${site.time_zone})`, "until", {
        type: "datetime-local",
        required: true,
        value: toInput(nowS() + 3600),
        min: toInput(nowS() + 60),
        max: toInput(nowS() + 29 * 86_400),
      }),
      input("Why (shown beside it)", "note", { maxlength: 500, autocomplete: "off" }),
    ],
    verb: "Take out of service",
    submit: ({ source: chosen = name, until, note }) =>
      act(
        { kind: "out_of_service", source: chosen, duration_s: fromInput(until) - nowS(), note },
        `${described(chosen)} is out of service`,
      ),
  });
}
