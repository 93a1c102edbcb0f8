// What an operator can do.
/** @import { Body } from "types/api" */
/** @import { Reason, Zone } from "./follow.js" */
import { causeOf, send, session } from "./api.js";
import { ask, choice, input, toast } from "./ask.js";
import { targetField, withTarget } from "./target.js";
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

/** @param {"acknowledge" | "end_drill"} kind @param {string} verb @param {string} about @param {string} done */
const somewhere = (kind, verb, about, done) => () =>
  ask({
    title: verb,
    about,
    fields: [targetField()],
    verb,
    submit: (values) => act({ kind, ...withTarget(values) }, done),
  });

export const acknowledgeSome = somewhere(
  "acknowledge",
  "Acknowledge",
  "This stops the sound and the escalation for everyone who looks after those zones.",
  "Acknowledged",
);
export const endSomeDrills = somewhere(
  "end_drill",
  "End drills",
  "Drills in other zones go on.",
  "Drill ended",
);

export const thunder = () =>
  ask({
    title: "I heard thunder",
    about:
      "This raises a warning and starts the whole wait for the all-clear. It cannot be taken back.",
    fields: [targetField(), note()],
    verb: "Raise the warning",
    submit: (values) => act({ kind: "thunder_heard", ...withTarget(values) }, "Warning raised"),
  });

export const hold = () =>
  ask({
    title: "Manual hold",
    about:
      "This holds a warning until its time is up or it is released. Other holds run on their own.",
    fields: [targetField(), lengths([15, 30, 60, 120, 240, 480, 1440], 30), note()],
    verb: "Start the hold",
    submit: (values) => act({ kind: "hold", ...withTarget(values) }, "Hold started"),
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
    fields: [targetField(zone), note()],
    verb: "Release",
    submit: (values) => act({ kind: "release", hold, ...withTarget(values) }, "Hold released"),
  });
}

export const drill = () =>
  ask({
    title: "Run a drill",
    about:
      "It is marked as a drill everywhere, reaches only machinery that opts in, and gives way to real lightning.",
    fields: [
      targetField(),
      choice("Level", "level", [
        ["warning", "Warning"],
        ["watch", "Watch"],
      ]),
      lengths([2, 5, 10, 30, 60], 5),
      note(),
    ],
    verb: "Start the drill",
    submit: (values) => act({ kind: "drill", ...withTarget(values) }, "Drill started"),
  });
