// Sound. It repeats while the hub is lost, and for a warning or a watch without coverage until
// someone acknowledges it. Any other turn for the worse chimes once.
/** @import { Status, Zone } from "./follow.js" */
import { button } from "./dom.js";
import { idOf, isBlindWatch, rank } from "./follow.js";

const REPEAT_MS = 3000;
const TUNES = { warning: [880, 660, 880, 660, 880, 660], unsafe: [330, 247], notice: [523, 659] };
const NOTE_S = 0.22;

const audio = new AudioContext();
/** The tune of each thing that calls for the alarm. @type {Map<string, keyof typeof TUNES>} */
let causes = new Map();
/** @type {Set<string>} */
let silenced = new Set();
/** @type {Map<string, Zone> | undefined} */
let previous;
let playedMs = -Infinity;

// Browsers allow sound only once the page has been used.
for (const use of ["click", "keydown"]) addEventListener(use, () => audio.resume());

/** @param {keyof typeof TUNES} tune */
function play(tune) {
  if (audio.state !== "running") return;
  playedMs = performance.now();
  TUNES[tune].forEach((frequency, index) => {
    const note = new OscillatorNode(audio, { type: "square", frequency });
    note.connect(new GainNode(audio, { gain: 0.15 })).connect(audio.destination);
    note.start(audio.currentTime + index * NOTE_S);
    note.stop(audio.currentTime + (index + 0.85) * NOTE_S);
  });
}

const pressing = () =>
  [...causes].filter(([cause]) => !silenced.has(cause)).map(([, tune]) => tune);

function repeat() {
  const tunes = pressing();
  if (tunes.length && performance.now() - playedMs >= REPEAT_MS)
    play(tunes.includes("warning") ? "warning" : "unsafe");
}
setInterval(repeat, 500);

/** A zone that has just been added counts as having been unknown. @param {Zone} zone */
function isWorse(zone) {
  if (!previous) return false;
  const was = previous.get(idOf(zone));
  if (rank(zone.drill?.level) > rank(was?.drill?.level)) return true;
  const raised = zone.level === was?.level && zone.raised_at !== was.raised_at && !was.lost;
  return rank(zone.level) > rank(was?.level ?? "unknown") || (raised && zone.level === "watch");
}

/** @param {Pick<Status, "zones" | "lost">} status */
export function sound({ zones, lost }) {
  const before = causes;
  causes = new Map(lost ? [["lost", "unsafe"]] : []);
  for (const zone of lost ? [] : zones.filter((one) => !one.acknowledged)) {
    const cause = `${idOf(zone)} ${zone.raised_at}`;
    if (zone.level === "warning") causes.set(cause, "warning");
    else if (isBlindWatch(zone)) causes.set(cause, "unsafe");
  }
  silenced = new Set([...silenced].filter((cause) => causes.has(cause)));
  if ([...causes.keys()].some((cause) => !before.has(cause))) playedMs = -Infinity;
  repeat();
  if (!pressing().length && zones.some(isWorse)) play("notice");
  previous = new Map(zones.map((zone) => [idOf(zone), zone]));
}

/** A silenced alarm sounds again for the next danger or loss of the hub. */
export function soundButton() {
  const urgent = { id: "sound", class: "urge" };
  if (audio.state !== "running") return button("Turn sound on", () => {}, urgent);
  if (!pressing().length) return button("Test sound", () => play("warning"), { id: "sound" });
  const silence = () => (silenced = new Set(causes.keys()));
  return button("Silence", silence, { ...urgent, "aria-keyshortcuts": "S" });
}
