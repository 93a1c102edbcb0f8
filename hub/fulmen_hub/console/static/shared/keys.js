// A key presses whatever on the page names it in `aria-keyshortcuts`, unless someone is typing.
const TYPED_IN = "select, textarea, input:not([type=range], [type=checkbox])";

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (document.querySelector("dialog[open]") || document.activeElement?.matches(TYPED_IN)) return;
  const target = document.querySelector(
    `[aria-keyshortcuts="${CSS.escape(event.key.toUpperCase())}"]`,
  );
  if (!(target instanceof HTMLElement)) return;
  event.preventDefault();
  target.click();
});
