// The login page. It then goes on to the address that was asked for.
import { causeOf, send } from "../shared/api.js";

const form = /** @type {HTMLFormElement} */ (document.querySelector("form"));

function target() {
  const asked = new URLSearchParams(location.search).get("next") ?? "/";
  const next = new URL(URL.canParse(asked, location.href) ? asked : "/", location.href);
  if (next.origin !== location.origin) return "/";
  // The hub never sees a fragment. The browser carries it through the redirect to this page.
  next.hash ||= location.hash;
  return next.href;
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const typed = new FormData(form);
  const problem = /** @type {HTMLElement} */ (form.querySelector(".problem"));
  problem.textContent = "";
  try {
    await send("POST", "session", {
      name: String(typed.get("name")),
      password: String(typed.get("password")),
    });
    location.replace(target());
  } catch (error) {
    problem.textContent = `Not logged in: ${causeOf(error)}.`;
  }
});

// On a slow link the page comes long before this script, without which the form does nothing.
form.hidden = false;
form.querySelector("input")?.focus();
