// Zones from a GeoJSON, KML or KMZ file. The admin sees its shapes, and chooses, before any is saved.
/**
 * @import { Schema } from "types/api"
 * @import { Form } from "./form_page.js"
 * @import { Draft } from "./forms/draft.js"
 * @import { Known } from "./forms/known.js"
 * @import { Editor } from "./view.js"
 * @typedef {Schema["FoundShape"] & { use: string, titleInFile: string }} Found `use` is NEW, SKIP
 *   or a zone's name. A search goes by `titleInFile`, so that a line stays while it is renamed.
 */
import { causeOf, request, session } from "../shared/api.js";
import { button, h } from "../shared/dom.js";
import { groupBy, searched } from "../shared/lists.js";
import { draftFor, formPanel } from "./form_page.js";
import { field, group, NEEDED, select, textField, textInput, tick } from "./forms/fields.js";
import { listAt, optionsAt, titleOf } from "./forms/known.js";
import { shapeMap } from "./forms/shape_map.js";
import { groupList, TITLE_LENGTH, zoneNameFor, zoneNames } from "./forms/zone.js";
import { searchField, theOthers } from "./forms/zone_choice.js";
import { heading } from "./lists.js";

// No zone can be called either.
const [NEW, SKIP] = ["+", "-"];
// As the hub's limit, which would cut the upload off with no cause given.
const MOST_MEGABYTES = 5;
const MOST_LINES = 100;

/** @param {File} file @param {boolean} join @returns {Promise<Schema["FoundShape"][]>} */
async function shapesIn(file, join) {
  if (file.size > MOST_MEGABYTES * 1e6)
    throw new Error(
      `${file.name} is over ${MOST_MEGABYTES} MB: export only the shapes of your zones`,
    );
  const query = new URLSearchParams({ name: file.name, join: `${join}` });
  const headers = { "X-CSRF-Token": session.csrf_token };
  return (
    await request(`settings/outlines?${query}`, { method: "POST", headers, body: file })
  ).json();
}

/** @param {Draft} draft @param {Known} known @param {File | undefined} file @param {boolean} join */
async function read(draft, known, file, join) {
  if (!file) return;
  const reading = { file, join, busy: true };
  draft.screen.reading = reading;
  draft.set("shapes", null);
  const namesakes = groupBy(listAt(known, ["zone"]), titleOf);
  /** Two districts may each have a Lincoln School. @param {Schema["FoundShape"]} shape */
  function zoneOf({ title, group }) {
    const [zone, ...others] = (namesakes.get(title) ?? []).filter(
      (one) => !group || !one.group || one.group === group,
    );
    return others.length ? undefined : zone?.name;
  }
  const found = await shapesIn(file, join).catch(causeOf);
  if (draft.screen.reading !== reading) return;
  reading.busy = false;
  if (typeof found === "string") {
    draft.errors.file = found;
    return draft.redraw();
  }
  delete draft.errors.file;
  draft.set(
    "shapes",
    found.map((shape) => ({
      ...shape,
      title: shape.title.slice(0, TITLE_LENGTH),
      titleInFile: shape.title,
      group: shape.group.slice(0, TITLE_LENGTH),
      use: zoneOf(shape) ?? NEW,
    })),
  );
}

/** @param {Draft} draft @param {Known} known @param {Found[]} shapes */
function shapeLines(draft, known, shapes) {
  const always = [
    [NEW, "Make a new zone"],
    [SKIP, "Leave it out"],
  ];
  const zones = optionsAt(known, ["zone"]).map(([name, title]) => [
    name,
    `Replace the ground of ${title}`,
  ]);
  const numbered = [...shapes.entries()];
  const found = searched(
    numbered,
    draft.screen.search ?? "",
    ([, one]) => `${one.titleInFile} ${one.group}`,
  );
  const shown = found.slice(0, MOST_LINES).map(([index, shape]) => {
    const amend = (/** @type {Partial<Found>} */ changed) =>
      draft.set("shapes", shapes.with(index, { ...shape, ...changed }));
    /** Only the list in use holds every zone, or there would be shapes x zones options. */
    function onFocus() {
      draft.screen.choosing = index;
      draft.redraw();
    }
    const uses = [
      ...always,
      ...(draft.screen.choosing === index || index === 0
        ? zones
        : zones.filter(([name]) => name === shape.use)),
    ];
    return h("div", { class: "line", key: index }, [
      textInput(shape.title, (title) => amend({ title }), {
        "aria-label": `Name of shape ${index + 1}`,
        maxlength: TITLE_LENGTH,
        disabled: shape.use !== NEW,
      }),
      select(uses, shape.use, (use) => amend({ use }), {
        "aria-label": `Use of shape ${index + 1}`,
        onFocus,
        onPointerdown: onFocus,
      }),
      h(
        "small",
        [`${shape.polygon.length} corners`, shape.group && `In ${shape.group}`, ...shape.notes]
          .filter(Boolean)
          .join(". "),
      ),
    ]);
  });
  return [
    shapes.length > MOST_LINES && searchField(draft, "Find shapes by name or group"),
    ...shown,
    theOthers(found.length - MOST_LINES),
  ];
}

/** @param {Found[]} shapes */
function flawIn(shapes) {
  const replacing = shapes.map(({ use }) => use).filter((use) => use !== NEW && use !== SKIP);
  if (new Set(replacing).size < replacing.length) return "Two shapes would replace the same zone";
  return (
    shapes.some(({ use, title }) => use === NEW && !title.trim()) && "Give each new zone a name"
  );
}

/** @type {Form} */
const form = {
  fields(draft, known) {
    /** @type {Found[] | undefined} */
    const shapes = draft.get("shapes");
    const { file, join = false, busy } = draft.screen.reading ?? {};
    /** @param {Event} event */
    const onChange = (event) =>
      read(draft, known, /** @type {HTMLInputElement} */ (event.target).files?.[0], join);
    const input = (/** @type {object} */ marks) =>
      h("input", { ...marks, type: "file", accept: ".geojson,.json,.kml,.kmz,.zip", onChange });
    const used = (shapes ?? []).filter(({ use }) => use !== SKIP);
    const others = used.map(({ title, polygon }) => ({ label: title, shape: { polygon } }));
    return [
      field(draft, "file", "File", input, {
        hint: busy
          ? "Reading…"
          : `GeoJSON, KML or KMZ, as Google Earth and GIS programs save them. Up to ${MOST_MEGABYTES} MB.`,
        flaw: !shapes && !draft.errors.file && NEEDED,
      }),
      shapes &&
        group(
          draft,
          "shapes",
          shapes.length === 1 ? "1 shape was found" : `${shapes.length} shapes were found`,
          [
            shapeMap(
              { ground: known.ground, others, frame: { count: used.length } },
              { class: "shape-map found" },
            ),
            file &&
              (join || shapes.length > 1) &&
              tick("Join shapes that have the same name", join, (on) =>
                read(draft, known, file, on),
              ),
            shapes.length > 2 &&
              h("div", [
                button("Leave all out", () =>
                  draft.set(
                    "shapes",
                    shapes.map((shape) => ({ ...shape, use: SKIP })),
                  ),
                ),
              ]),
            ...shapeLines(draft, known, shapes),
          ],
          {
            flaw: flawIn(shapes),
            hint: "New zones take the site's rules. You can change each afterwards.",
          },
        ),
      shapes &&
        textField(draft, "group", "Group of the new zones", {
          input: { maxlength: TITLE_LENGTH, list: "groups" },
          hint: "Optional. It replaces any group that the file gives.",
        }),
      groupList(known),
    ];
  },
  edits(draft, known) {
    const taken = zoneNames(known);
    /** @type {Found[]} */
    const shapes = draft.get("shapes");
    return shapes
      .filter(({ use }) => use !== SKIP)
      .map(({ use, title, group: own, polygon }) => {
        if (use !== NEW) return { op: "set", path: ["zone", use], value: { polygon } };
        const name = zoneNameFor(title, taken);
        taken.add(name);
        const group = draft.get("group") ?? (own || undefined);
        return { op: "add", path: ["zone"], value: { name, title: title.trim(), group, polygon } };
      });
  },
  keyOf: () => undefined,
};

/** @param {Editor} editor */
export const importPage = (editor) => [
  heading("Import zones", "Nothing is saved until you have reviewed it."),
  formPanel(editor, draftFor(editor, {}), form, { back: "zones" }),
];
