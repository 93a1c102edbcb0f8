// On the screen, a report still carries the present level. On paper it does not.
import { $, render } from "../shared/dom.js";
import { follow } from "../shared/follow.js";
import { headline } from "../shared/levels.js";

$("#print").addEventListener("click", () => print());
follow((status) => render(headline(status).node, $("#headline")));
