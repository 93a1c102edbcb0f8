// Dialogs and brief notices.
import { $, button, h, render } from "./dom.js";
import { sentence } from "./site.js";

const TOAST_MS = 6000;
let toastTimer;

export function toast(text, failed = false) {
  Object.assign($("#toast"), {
    textContent: sentence(text),
    className: failed ? "shown failed" : "shown",
  });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").className = ""), TOAST_MS);
}

export const input = (label, name, more = {}) => h("label", [label, h("input", { name, ...more })]);

/** `options` are [value, text] pairs. */
export const choice = (label, name, options, chosen) =>
  h("label", [
    label,
    h(
      "select",
      { name, "aria-label": label },
      options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
    ),
  ]);

/** The dialog stays open, with the cause, if `submit` fails. */
export function ask({ title, about, fields = [], verb, submit }) {
  const dialog = $("dialog");
  async function onSubmit(event) {
    event.preventDefault();
    const go = dialog.querySelector(".primary");
    go.disabled = true;
    try {
      await submit(Object.fromEntries(new FormData(event.target)));
      dialog.close();
    } catch (error) {
      dialog.querySelector(".problem").textContent = sentence(error.message);
    }
    go.disabled = false;
  }
  render(null, dialog);
  render(
    h("form", { class: "fields", onSubmit }, [
      h("h2", title),
      h("p", about),
      ...fields,
      h("p", { class: "problem", role: "alert" }),
      h("div", { class: "buttons" }, [
        button("Cancel", () => dialog.close()),
        h("button", { class: "primary" }, verb),
      ]),
    ]),
    dialog,
  );
  dialog.ariaLabel = title;
  dialog.showModal();
}
