// On the screen, a report still carries the present level. On paper it does not.
import { $, render } from "./dom.js";
import { follow } from "./follow.js";
import { headline } from "./levels.js";

$("#print").addEventListener("click", () => print());
follow((status) => render(headline(status).node, $("#headline")));
