// What an operator can do.
/** @import { Body } from "types/api" */
/** @import { Reason, Zone } from "./follow.js" */
import { causeOf, send, session } from "./api.js";
import { ask, choice, input, toast } from "./ask.js";
import { site } from "./site.js";
import { duration } from "./words.js";

export const mayAct = () => session.role !== "viewer";

/** @param {Zone} zone */
export const needsAcknowledging = (zone) =>
  zone.level !== "clear" && !zone.lost && !zone.acknowledged;

/** @param {Body<"actions", "post">} order @param {string} done */
export async function act(order, done) {
  await send("POST", "actions", { ...order, zone: order.zone || null });
  toast(`${done}, logged under ${session.name}`);
}

/** @param {Body<"actions", "post">} order @param {string} done */
export const atOnce = (order, done) =>
  act(order, done).catch((error) => toast(`Not done: ${causeOf(error)}`, true));

const zones = (chosen = "") =>
  choice(
    "Zone",
    "zone",
    [["", "All zones"], ...site.zones.map((zone) => [zone.name, zone.title])],
    chosen,
  );
/** @param {number[]} minutes @param {number} chosen */
const lengths = (minutes, chosen) =>
  choice(
    "For",
    "duration_s",
    minutes.map((count) => [60 * count, duration(60 * count).replace(" 0 min", "")]),
    60 * chosen,
  );
export const note = () =>
  input("Note (optional)", "note", { maxlength: 500, autocomplete: "off", autofocus: true });

/** @param {string} [zone] Every zone, if it is left out. */
export const acknowledge = (zone) => atOnce({ kind: "acknowledge", zone }, "Acknowledged");
/** @param {string} [zone] Every zone, if it is left out. */
export const endDrill = (zone) => atOnce({ kind: "end_drill", zone }, "Drill ended");

export const thunder = () =>
  ask({
    title: "I heard thunder",
    about:
      "This raises a warning and starts the whole wait for the all-clear. It cannot be taken back.",
    fields: [zones(), note()],
    verb: "Raise the warning",
    submit: (values) => act({ kind: "thunder_heard", ...values }, "Warning raised"),
  });

export const hold = () =>
  ask({
    title: "Manual hold",
    about:
      "This holds a warning until its time is up or it is released. Other holds run on their own.",
    fields: [zones(), lengths([15, 30, 60, 120, 240, 480, 1440], 30), note()],
    verb: "Start the hold",
    submit: (values) => act({ kind: "hold", ...values }, "Hold started"),
  });

/** @param {string} zone @param {Reason} reason */
export function release(zone, { hold, source = "" }) {
  const owner = source.replace(/^operator /, "");
  const own = owner === session.name;
  ask({
    title: own ? "Release your hold" : `Release ${owner}'s hold`,
    about:
      (own ? "" : `${owner} placed this hold. Ending it is logged under your name. `) +
      "Other holds, and a wait that a measurement or thunder started, keep running.",
    fields: [zones(zone), note()],
    verb: "Release",
    submit: (values) => act({ kind: "release", hold, ...values }, "Hold released"),
  });
}

export const drill = () =>
  ask({
    title: "Run a drill",
    about:
      "It is marked as a drill everywhere, reaches only machinery that opts in, and gives way to real lightning.",
    fields: [
      zones(),
      choice("Level", "level", [
        ["warning", "Warning"],
        ["watch", "Watch"],
      ]),
      lengths([2, 5, 10, 30, 60], 5),
      note(),
    ],
    verb: "Start the drill",
    submit: (values) => act({ kind: "drill", ...values }, "Drill started"),
  });
