// @ts-nocheck
// The console's frame: the bar, the headline, the keys, and which view is open.

import { needsAcknowledging } from "./now/zones.js";
import { acknowledge, drill, hold, mayAct, thunder } from "./shared/actions.js";
import { sound, soundButton } from "./shared/alarm.js";
import { insist, session } from "./shared/api.js";
import { $, button, h, render } from "./shared/dom.js";
import { follow } from "./shared/follow.js";
import { headline } from "./shared/levels.js";
import { followSession } from "./shared/session.js";
import { clock, site } from "./shared/site.js";
import { sentence } from "./shared/words.js";
import { VIEWS } from "./views.js";

Object.assign(session, await insist("session"));

let status = null;
let current = null;
let view = {};
let leaving = new AbortController();

/** @param {string} name */
const mayOpen = (name) => !VIEWS[name].adminsOnly || session.role === "admin";

async function route() {
  const wanted = location.hash.slice(1).split("/")[0];
  const name = Object.hasOwn(VIEWS, wanted) && mayOpen(wanted) ? wanted : "now";
  if (name !== current) {
    leaving.abort();
    [current, view, leaving] = [name, {}, new AbortController()];
    const [{ signal }, element] = [leaving, document.createElement("section")];
    $("main").replaceChildren(element);
    draw();
    const { default: open } = await VIEWS[name].code;
    if (signal.aborted) return;
    view = open({ element, signal, status: () => status });
  }
  view.go?.(...location.hash.split("/").slice(1));
  draw();
}

function switchTheme() {
  const { dataset } = document.documentElement;
  localStorage.theme = dataset.theme = dataset.theme === "dark" ? "light" : "dark";
  draw();
}

function bar() {
  const troubled = status.troubled.length;
  return h("div", { class: "bar-row" }, [
    h("h1", { class: "brand" }, [h("img", { src: "/static/bolt.svg", alt: "Fulmen" }), site.title]),
    h("nav", [
      ...Object.entries(VIEWS).map(
        ([name, { tab, key }]) =>
          tab &&
          mayOpen(name) &&
          h(
            "a",
            {
              href: `#${name}`,
              "aria-current": name === current ? "page" : null,
              "aria-keyshortcuts": key,
            },
            [
              tab,
              name === "stations" &&
                troubled > 0 &&
                h("b", { class: "count", title: `${troubled} in trouble` }, troubled),
            ],
          ),
      ),
      h("a", { href: "/kiosk" }, "Kiosk"),
    ]),
    h(
      "time",
      { id: "clock", title: site.time_zone },
      status.lost ? "--:--:--" : clock(status.timeS),
    ),
    soundButton(),
    button(document.documentElement.dataset.theme === "dark" ? "Light" : "Dark", switchTheme),
  ]);
}

function actions() {
  if (!mayAct() || status.lost) return [];
  const keyed = (label, key, act, more) =>
    button(label, () => act(), { key, "aria-keyshortcuts": key, ...more });
  return [
    status.zones.some(needsAcknowledging) &&
      keyed("Acknowledge all", "A", acknowledge, { class: "solid" }),
    keyed("I heard thunder", "T", thunder),
    keyed("Hold", "H", hold),
    button("Drill", drill, { key: "drill" }),
  ].filter(Boolean);
}

function draw() {
  const { word, node } = headline(status, actions());
  const faults = Object.entries(status.lost ? {} : status.faults).map(([name, problem]) =>
    h("li", [h("strong", `⚠ ${sentence(name)}: `), problem]),
  );
  render(
    h("div", [node, faults.length > 0 && h("ul", { class: "faults" }, faults)]),
    $("#headline"),
  );
  render(bar(), $("#top"));
  document.title = `${word.toUpperCase()} · ${site.title}`;
  view.show?.(status);
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if ($("dialog").open || event.target.matches("select, input:not([type=range], [type=checkbox])"))
    return;
  const key = event.key.toUpperCase();
  const target = document.querySelector(
    key === "S" ? "#sound" : `[aria-keyshortcuts="${CSS.escape(key)}"]`,
  );
  if (target) event.preventDefault();
  target?.click();
});

follow((latest) => {
  status = latest;
  sound(status);
  if (current) return draw();
  $("#headline").replaceChildren();
  addEventListener("hashchange", route);
  followSession(() => (mayOpen(current) ? draw() : route()));
  route();
});
