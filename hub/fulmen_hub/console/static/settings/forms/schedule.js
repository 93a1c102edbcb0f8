// A schedule's weekly hours, its seasons, and the days that differ.
/**
 * @import { Child } from "../../shared/dom.js"
 * @import { Draft, Table } from "./draft.js"
 * @import { Known } from "./known.js"
 * @typedef {(changed: Table) => void} Amend
 */
import { button, h } from "../../shared/dom.js";
import { sentence } from "../../shared/words.js";
import { group, nameField, select, textInput, tick, ticks } from "./fields.js";

const DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
const WORKING_HOURS = { from: "07:00", to: "18:00" };
export const NEW_SCHEDULE = { hours: [{ days: DAYS.slice(0, 5), ...WORKING_HOURS }] };
// The hub takes a schedule that lists no hours for all day, every day.
const ALWAYS = [{}];

/** @param {number} number */
const twoDigits = (number) => String(number).padStart(2, "0");
/** hub.toml may have "Monday". @param {Table} hours @returns {string[]} */
const daysOf = ({ days = DAYS }) =>
  days.map((/** @type {string} */ day) => day.trim().slice(0, 3).toLowerCase());
/** As a time input takes it. hub.toml may have "7:00" or "24:00". @param {string} time */
const clockOf = (time = "00:00") =>
  time
    .replace(/^(\d):/, "0$1:")
    .replace(/^24/, "00")
    .slice(0, 5);
/** @param {string} date */
const isYearly = (date) => date.length === "08-15".length;
const today = () => new Date().toLocaleDateString("sv-SE");

/** @param {Table} schedule */
export function scheduleText({ hours = ALWAYS, seasons = [], exceptions = [] }) {
  const weekly = hours.map((/** @type {Table} */ own) => {
    const days =
      daysOf(own).length === DAYS.length ? "Every day" : daysOf(own).map(sentence).join(", ");
    return `${days} ${own.from ?? "00:00"} to ${own.to ?? "24:00"}`;
  });
  return [...weekly, seasons.length && "in season", exceptions.length && "some days differ"]
    .filter(Boolean)
    .join("; ");
}

/** @param {string} label @param {Child} control */
const labelled = (label, control) => h("label", { class: "inline" }, [label, control]);

/** @param {Table} hours @param {Amend} amend */
function timeInputs({ from, to }, amend) {
  const overnight = to && clockOf(to) !== "00:00" && clockOf(to) < clockOf(from);
  return [
    labelled(
      "From",
      textInput(clockOf(from), (time) => amend({ from: time }), { type: "time" }),
    ),
    labelled(
      "To",
      textInput(clockOf(to), (time) => amend({ to: time === "00:00" ? "24:00" : time }), {
        type: "time",
      }),
    ),
    overnight && h("small", "the next day"),
  ];
}

/** @param {string} label @param {string} date @param {(date: string) => void} change */
function dateInput(label, date, change) {
  if (!isYearly(date)) return labelled(label, textInput(date, change, { type: "date" }));
  const [month, day] = date.split("-");
  const days = Array.from({ length: 31 }, (_, index) => [twoDigits(index + 1), `${index + 1}`]);
  const months = MONTHS.map((name, index) => [twoDigits(index + 1), name]);
  return h("span", { class: "inline" }, [
    label,
    select(days, day, (to) => change(`${month}-${to}`), { "aria-label": `${label}: day` }),
    select(months, month, (to) => change(`${to}-${day}`), { "aria-label": `${label}: month` }),
  ]);
}

/** @param {Table} dates @param {Amend} amend */
function dateInputs({ first, last = first }, amend) {
  /** @param {boolean} yearly */
  function switchForm(yearly) {
    const as = (/** @type {string} */ date) =>
      yearly ? (date || today()).slice(5) : `${today().slice(0, 4)}-${date}`;
    amend({ first: as(first), last: as(last) });
  }
  // A single day stays one when it is moved.
  const setFirst = (/** @type {string} */ to) =>
    amend({ first: to, last: last === first ? to : last });
  return [
    dateInput("First day", first, setFirst),
    dateInput("Last day", last, (to) => amend({ last: to })),
    tick("Every year", isYearly(first), switchForm),
  ];
}

/**
 * A list with a line for each of its tables.
 * @param {Table[]} rows @param {(rows: Table[]) => void} change
 * @param {{ adding: string, start: Table, inputs: (row: Table, amend: Amend) => Child[] }} kind
 */
const lines = (rows, change, { adding, start, inputs }) => [
  ...rows.map((row, index) =>
    h("div", { class: "line" }, [
      ...inputs(row, (changed) => change(rows.with(index, { ...row, ...changed }))),
      button("Delete", () => change(rows.toSpliced(index, 1))),
    ]),
  ),
  h("div", [button(adding, () => change([...rows, start]))]),
];

/** @param {Table[]} rows @returns {boolean} */
const hasBlanks = (rows) =>
  rows.some((row) => Object.values(row).includes("") || hasBlanks(row.hours ?? []));

/** @param {Draft} draft @param {Known} known */
export function scheduleFields(draft, known) {
  /** @param {string} key @param {string} label @param {string} hint @param {Parameters<typeof lines>[2]} kind */
  function list(key, label, hint, kind) {
    /** @type {Table[]} */
    const rows = draft.get(key) ?? (key === "hours" ? ALWAYS : []);
    const change = (/** @type {Table[]} */ to) =>
      draft.set(key, to.length || key === "hours" ? to : null);
    const flaw = hasBlanks(rows)
      ? "Fill in every date and time"
      : rows.some(({ days }) => days?.length === 0) && "Choose a day on each line";
    return group(draft, key, label, lines(rows, change, kind), { hint, flaw });
  }
  const days = DAYS.map((day) => [day, sentence(day)]);
  return [
    nameField(draft),
    list(
      "hours",
      "Each week",
      `In the site's time, ${known.settings.time_zone ?? "UTC"}. Midnight to midnight is the whole day.`,
      {
        adding: "Add hours",
        start: NEW_SCHEDULE.hours[0],
        inputs: (row, amend) => [
          ticks(days, daysOf(row), (to) => amend({ days: to })),
          ...timeInputs(row, amend),
        ],
      },
    ),
    list("seasons", "Seasons", "With none, the hours hold all year.", {
      adding: "Add a season",
      start: { first: "01-01", last: "12-31" },
      inputs: dateInputs,
    }),
    list(
      "exceptions",
      "Days that differ",
      "Such as holidays or a late match. They have only the hours given here, in or out of season.",
      {
        adding: "Add days that differ",
        start: { first: today(), last: today() },
        inputs: (row, amend) => [
          ...dateInputs(row, amend),
          h(
            "div",
            { class: "nested" },
            lines(row.hours ?? [], (hours) => amend({ hours }), {
              adding: row.hours?.length ? "Add more hours" : "No hours: add some",
              start: WORKING_HOURS,
              inputs: timeInputs,
            }),
          ),
        ],
      },
    ),
  ];
}
