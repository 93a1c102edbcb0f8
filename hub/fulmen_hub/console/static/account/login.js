// @ts-nocheck
import { send } from "../shared/api.js";

const form = document.querySelector("form");

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  try {
    await send("POST", "session", Object.fromEntries(new FormData(form)));
    const next = new URL(new URLSearchParams(location.search).get("next") ?? "/", location);
    location.assign(next.origin === location.origin ? next : "/");
  } catch (error) {
    form.querySelector(".problem").textContent = `Not logged in: ${error.message}.`;
  }
});
