// Fields for a point, and for a circle or an outline: a map, and the same place as text.
/**
 * @import { Schema } from "types/api"
 * @import { Draft, Table } from "./draft.js"
 * @import { Known } from "./known.js"
 * @import { Position } from "./positions.js"
 * @import { Scene, Shape } from "./shape_map.js"
 */
import { send } from "../../shared/api.js";
import { button, h } from "../../shared/dom.js";
import { Keyed } from "../../shared/keyed.js";
import { same, withShape } from "./draft.js";
import { field, folded, group, pair, radios, textInput, typedIn } from "./fields.js";
import { listAt, titleOf, unitOf } from "./known.js";
import { POSITION_EXAMPLE, positionIn, positionInWords, positionText } from "./positions.js";
import { quantityField, said, shortDistances } from "./quantities.js";
import { shapeMap } from "./shape_map.js";

const NOT_A_POSITION = `latitude and then longitude, such as ${POSITION_EXAMPLE}`;

/** The site's zones and stations, less the one that is being changed. @param {Known} known */
export const placesOf = (known, except = /** @type {unknown} */ (null)) =>
  [...listAt(known, ["zone"]), ...listAt(known, ["station"])]
    .map((table) => ({ label: titleOf(table), shape: withShape(table).shape ?? {} }))
    .filter(({ shape }) => !same(shape, except));

/** Moves the map to the shape at the next drawing. @param {Draft} draft */
function frame(draft, rings = false) {
  draft.screen.frame = { count: (draft.screen.frame?.count ?? 0) + 1, rings };
}

/** @param {Draft} draft @param {Known} known @param {string} key @returns {Scene} */
const sceneOf = (draft, known, key) => ({
  ground: known.ground,
  others: placesOf(known, draft.saved[key]),
  shape: draft.get(key),
  frame: draft.screen.frame,
  onShape: (shape) => draft.set(key, shape),
  onTap: ([lat, lon]) => draft.set(key, { ...draft.get(key), lat, lon }),
});

/** @param {Draft} draft @param {string} key @param {string} label */
function positionField(draft, key, label, optional = false) {
  const shape = draft.get(key) ?? {};
  const at = shape.lat === undefined ? undefined : [shape.lat, shape.lon];
  const text = draft.textFor("position", at) ?? (at ? positionText(at) : "");
  /** @param {string} typed */
  function change(typed) {
    const found = positionIn(typed);
    draft.keepText("position", found ?? at, typed);
    if (found) frame(draft);
    draft.set(key, found ? { ...shape, lat: found[0], lon: found[1] } : draft.get(key));
  }
  const found = positionIn(text);
  return field(draft, "position", label, (marks) => textInput(text, change, marks), {
    hint: found ? positionInWords(found) : `Type or paste ${NOT_A_POSITION}.`,
    flaw: !found && !(optional && !text) && `Choose a place on the map, or type ${NOT_A_POSITION}`,
  });
}

/** A point, as the draft's `shape`. @param {Draft} draft @param {Known} known */
export const pointFields = (draft, known, { label = "Where it stands", optional = false } = {}) => [
  group(draft, "shape", label, [shapeMap(sceneOf(draft, known, "shape"))], {
    hint: "Click or tap the map to place it. Drag the dot to move it.",
  }),
  positionField(draft, "shape", "Position", optional),
];

/** @param {Draft} draft @param {string} key */
function cornersField(draft, key) {
  /** @type {Position[]} */
  const corners = draft.get(key).polygon;
  const text = draft.textFor("corners", corners) ?? corners.map(positionText).join("\n");
  const badLine = (/** @type {string} */ typed) =>
    typed.split("\n").findIndex((line) => line.trim() && !positionIn(line)) + 1;
  /** @param {Event} event */
  function onInput(event) {
    const typed = typedIn(event);
    const read = typed.split("\n").map(positionIn).filter(Boolean);
    const polygon = badLine(typed) ? corners : read;
    draft.keepText("corners", polygon, typed);
    frame(draft);
    draft.set(key, { polygon });
  }
  const input = (/** @type {object} */ marks) =>
    h("textarea", { ...marks, rows: 6, spellcheck: false, value: text, onInput });
  const bad = badLine(text);
  return field(draft, "corners", "Corners", input, {
    hint: `One on each line, in order around the edge: ${NOT_A_POSITION}.`,
    flaw: bad > 0 && `Line ${bad} is not ${NOT_A_POSITION}`,
  });
}

/**
 * The hub draws the rings, so they are those that it will judge by.
 * @param {Draft} draft @param {Shape} shape @param {Table} [rules]
 */
function planOf(draft, shape, rules) {
  draft.screen.rings ??= new Keyed({
    signal: new AbortController().signal,
    load: (wanted, { signal }) => send("POST", "settings/rings", wanted, {}, { signal }),
    draw: ({ state }) => state === "loading" || draft.redraw(),
  });
  /** @type {Keyed<object, Schema["ZonePlan"]>} */
  const rings = draft.screen.rings;
  if (shape.polygon ? shape.polygon.length < 3 : shape.lat === undefined) return undefined;
  rings.want({ name: "drawn", ...shape, ...rules });
  return rings.shown;
}

/** How the hub reads the zone on the map, once it has said. @param {Draft} draft @returns {Schema["ZonePlan"] | undefined} */
export const drawnPlan = (draft) => draft.screen.rings?.shown?.data;

/** @param {Draft} draft @param {string} key */
function outlineTools(draft, key) {
  const { screen } = draft;
  /** @type {Position[]} */
  const corners = draft.get(key).polygon;
  screen.adding ||= corners.length < 3;
  /** @param {Position[]} polygon */
  function change(polygon) {
    screen.corner = undefined;
    draft.set(key, { polygon });
  }
  /** @param {object} state */
  function show(state) {
    Object.assign(screen, state);
    draft.redraw();
  }
  const remove = () => change(corners.toSpliced(screen.corner ?? -1, 1));
  const picked = screen.corner !== undefined;
  return {
    remove,
    /** @type {Partial<Scene>} */
    scene: {
      corner: screen.corner,
      adding: screen.adding,
      onTap: (at) => (screen.adding ? change([...corners, at]) : show({ corner: undefined })),
      onCorner: (corner) => show(screen.adding && corner === 0 ? { adding: false } : { corner }),
    },
    buttons: [
      button(
        screen.adding ? "Finish the outline" : "Add corners",
        () => show({ adding: !screen.adding }),
        {
          disabled: corners.length < 3,
        },
      ),
      button(picked ? `Delete corner ${screen.corner + 1}` : "Delete the last corner", remove, {
        disabled: corners.length === 0,
      }),
      button("Start again", () => change([]), { disabled: corners.length === 0 }),
    ],
    hint: screen.adding
      ? "Click or tap each corner in turn, around the edge."
      : "Drag a corner to move it, or a small dot to add one. Click a corner to choose it for deleting. Zoom in if no corners show.",
  };
}

/**
 * A circle or an outline, as the draft's `key`.
 * @param {Draft} draft @param {Known} known @param {string} key @param {string} label
 * @param {{ rules?: Table, optional?: boolean, radiusHint: string }} options
 *   `rules` has the keys of a zone that its rings follow from.
 */
export function areaFields(draft, known, key, label, { rules, optional, radiusHint }) {
  /** @type {Shape} */
  const shape = draft.get(key) ?? {};
  const [form, measure] = [shape.polygon ? "outline" : "circle", shortDistances(unitOf(known))];
  const tools = shape.polygon && outlineTools(draft, key);
  const plan = planOf(draft, shape, rules);
  const setRadius = (/** @type {string | undefined} */ radius) =>
    draft.set(key, { ...shape, radius });
  /** The other form is kept, in case the admin goes back to it. @param {string} to */
  function switchForm(to) {
    draft.keepText(form, null, shape);
    draft.set(key, draft.textFor(to, null) ?? (to === "outline" ? { polygon: [] } : null));
  }
  /** @param {boolean} withRings */
  function look(withRings) {
    frame(draft, withRings);
    draft.redraw();
  }
  /** @type {Scene} */
  const scene = {
    ...sceneOf(draft, known, key),
    rings: plan?.state === "ready" && rules ? [plan.data.warning_ring, plan.data.watch_ring] : [],
    onRadius: (km) => setRadius(said(`${km.toFixed(6)} km`, measure)),
    ...tools?.scene,
  };
  /** @param {KeyboardEvent} event */
  const onKeydown = (event) => ["Delete", "Backspace"].includes(event.key) && tools?.remove();
  /** @type {[string, string][]} */
  const forms = [
    ["circle", "A point or circle"],
    ["outline", "An outline"],
  ];
  const controls = [
    h("div", { class: "buttons" }, radios(`form-${key}`, forms, form, switchForm)),
    shapeMap(scene, { onKeydown }),
    h("div", { class: "buttons" }, [
      ...(tools?.buttons ?? []),
      button("Show the place", () => look(false)),
      rules && button("Show its rings", () => look(true), { disabled: !scene.rings?.length }),
    ]),
    plan?.state === "failed" &&
      plan.problem.includes("crosses itself") &&
      h(
        "p",
        { class: "problem" },
        "The outline crosses itself. Put its corners in order around the edge.",
      ),
  ];
  return [
    group(draft, key, label, controls, {
      hint: tools?.hint ?? "Click or tap the map to place the centre. Drag the dots to change it.",
      flaw: shape.polygon && shape.polygon.length < 3 && "An outline needs three corners or more",
    }),
    tools
      ? folded(draft, "Type the corners", () => [cornersField(draft, key)])
      : pair(
          positionField(draft, key, "Centre", optional),
          quantityField(draft, "radius", "Radius", measure, {
            value: shape.radius,
            change: setRadius,
            hint: radiusHint,
          }),
        ),
  ];
}
