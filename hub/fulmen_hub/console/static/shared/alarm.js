// @ts-nocheck
// Sound. It repeats for a warning until someone acknowledges it, and while the hub is lost.
import { button } from "./dom.js";
import { rank } from "./follow.js";

const REPEAT_MS = 3000;
const TUNES = { warning: [880, 660, 880, 660, 880, 660], lost: [330, 247], notice: [523, 659] };
const NOTE_S = 0.22;

const audio = new AudioContext();
let causes = [];
let silenced = [];
let previous = new Map();
let playedMs = -Infinity;

// Browsers allow sound only once the page has been used.
for (const use of ["click", "keydown"]) addEventListener(use, () => audio.resume());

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

const pressing = () => causes.filter((cause) => !silenced.includes(cause));

function repeat() {
  if (pressing().length && performance.now() - playedMs >= REPEAT_MS) {
    play(causes.includes("lost") ? "lost" : "warning");
  }
}
setInterval(repeat, 500);

export function sound({ zones, lost }) {
  const before = causes;
  const warned = zones.filter((zone) => zone.level === "warning" && !zone.acknowledged);
  causes = lost ? ["lost"] : warned.map((zone) => `${zone.zone} ${zone.since}`);
  silenced = silenced.filter((cause) => causes.includes(cause));
  if (causes.some((cause) => !before.includes(cause))) playedMs = -Infinity;
  repeat();
  const now = new Map(
    zones.map((zone) => [zone.zone, Math.max(rank(zone.level), rank(zone.drill?.level))]),
  );
  if (!pressing().length && [...now].some(([name, is]) => is > previous.get(name))) play("notice");
  previous = now;
}

/** A silenced alarm sounds again for the next warning or loss of the hub. */
export function soundButton() {
  if (audio.state !== "running")
    return button("Turn sound on", () => {}, { id: "sound", class: "urge" });
  if (pressing().length)
    return button("Silence", () => (silenced = causes), { id: "sound", class: "urge" });
  return button("Test sound", () => play("warning"), { id: "sound" });
}
