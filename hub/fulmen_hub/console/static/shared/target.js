// Choosing the zones that an action is for.
import { choice } from "./ask.js";
import { h, ref, searchBox } from "./dom.js";
import { groupBy, searched } from "./lists.js";
import { groupInView, needsFinding } from "./many.js";
import { site } from "./site.js";
import { counted, figure } from "./words.js";

const MOST_OFFERED = 6;
const ALL = "all";

/** Groups, then zones. A value is the part of the order that names its zones. */
function targets() {
  const groups = [...groupBy(site.zones, (zone) => zone.group ?? "")].filter(([name]) => name);
  return [
    ...groups.map(([group, own]) => ({
      value: JSON.stringify({ group }),
      title: group,
      about: `group of ${counted(own.length, "zone")}`,
      text: group,
    })),
    ...site.zones.map(({ name, title, group }) => ({
      value: JSON.stringify({ zone: name }),
      title,
      about: group ?? "",
      text: `${title} ${name} ${group ?? ""}`,
    })),
  ];
}

/** All zones may be a continent, so nothing chooses them but a choice and a tick. */
const Picker = {
  props: ["begun"],
  /** @param {{ begun: string }} props */
  setup({ begun }) {
    const [all, search] = [targets(), ref("")];
    const chosen = ref(all.find(({ value }) => value === begun)?.value);
    const find = () =>
      searched(all, search.value, ({ text }) => text).toSorted(
        (a, b) => Number(isMeant(b)) - Number(isMeant(a)),
      );
    /** @param {(typeof all)[number]} one */
    const isMeant = ({ value, title }) =>
      search.value ? title.toLowerCase() === search.value.trim().toLowerCase() : value === begun;

    /** Enter must not act on what was chosen before this was typed. @param {string} text */
    function type(text) {
      search.value = text;
      const found = find();
      const meant = found.length === 1 ? found : found.filter(isMeant);
      chosen.value = meant.length === 1 ? meant[0].value : undefined;
    }

    /** @param {{ value: string, title: string, about: string }} target */
    const option = ({ value, title, about }) =>
      h("label", { class: "tick", key: value }, [
        h("input", {
          type: "radio",
          name: "target",
          required: true,
          value,
          checked: value === chosen.value,
          onChange: () => (chosen.value = value),
        }),
        h("span", [title, " ", h("small", about)]),
      ]);

    return () => {
      const [found, total] = [find(), figure(site.zones.length)];
      const more = found.length - MOST_OFFERED;
      return h("fieldset", { class: "picker" }, [
        h("legend", "Where"),
        searchBox("Find a zone or group", search.value, type, { autofocus: true }),
        ...found.slice(0, MOST_OFFERED).map(option),
        more > 0 && h("p", { class: "aside" }, `${figure(more)} more: type to find them`),
        !found.length && h("p", { class: "aside" }, "No zone or group matches"),
        option({ value: ALL, title: `All ${total} zones`, about: "" }),
        chosen.value === ALL &&
          h("label", { class: "tick problem" }, [
            h("input", { type: "checkbox", required: true }),
            `Yes, every one of the ${total}`,
          ]),
      ]);
    };
  },
};

/** A dialog's field. It begins at `zone`, or else at the group in view. */
export const targetField = (zone = "") =>
  needsFinding(site.zones)
    ? h(Picker, { begun: JSON.stringify(zone ? { zone } : { group: groupInView() }) })
    : choice(
        "Zone",
        "zone",
        [["", "All zones"], ...site.zones.map(({ name, title }) => [name, title])],
        zone,
      );

/** A dialog's values, as an order takes them. @param {Record<string, string>} values */
export const withTarget = ({ target = ALL, ...values }) =>
  target === ALL ? values : { ...values, ...JSON.parse(target) };
