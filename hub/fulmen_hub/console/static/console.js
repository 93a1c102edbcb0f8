// The console's frame: the bar, the band, and which view is open.
/** @import { Status } from "./shared/follow.js" */
/** @import { View } from "./views.js" */
import "./shared/keys.js";
import {
  acknowledge,
  acknowledgeSome,
  drill,
  endDrill,
  endSomeDrills,
  hold,
  mayAct,
  needsAcknowledging,
  thunder,
} from "./shared/actions.js";
import { sound, soundButton } from "./shared/alarm.js";
import { insist, session } from "./shared/api.js";
import { $, button, h, render } from "./shared/dom.js";
import { follow, wantInFull } from "./shared/follow.js";
import { audible, followed } from "./shared/following.js";
import { headline } from "./shared/levels.js";
import { needsFinding } from "./shared/many.js";
import { notices } from "./shared/notices.js";
import { followSession } from "./shared/session.js";
import { clock, site } from "./shared/site.js";
import { VIEWS } from "./views.js";

Object.assign(session, await insist("session"));

/** @type {Status} */
let status;
let current = "";
/** @type {ReturnType<View>} */
let view = {};
let leaving = new AbortController();

/** @param {string} name */
const mayOpen = (name) => !VIEWS[name].adminsOnly || session.role === "admin";

async function route() {
  const wanted = location.hash.slice(1).split("/")[0];
  const name = Object.hasOwn(VIEWS, wanted) && mayOpen(wanted) ? wanted : "now";
  if (name !== current) {
    leaving.abort();
    wantInFull([]);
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
  const troubled = status.troubled;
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
  /** @param {string} label @param {string} key @param {() => void} act */
  const keyed = (label, key, act, more = {}) =>
    button(label, () => act(), { key, "aria-keyshortcuts": key, ...more });
  const [solid, end] = [{ class: "solid" }, { key: "end", class: "solid" }];
  const [acknowledging, ending] = needsFinding(status.zones)
    ? [
        keyed("Acknowledge…", "A", acknowledgeSome, solid),
        button("End drills…", endSomeDrills, end),
      ]
    : [
        keyed("Acknowledge all", "A", acknowledge, solid),
        button("End all drills", () => endDrill(), end),
      ];
  return [
    status.zones.some(needsAcknowledging) && acknowledging,
    keyed("I heard thunder", "T", thunder),
    keyed("Hold", "H", hold),
    button("Drill", drill, { key: "drill" }),
    status.zones.some((zone) => zone.drill) && ending,
  ].filter(Boolean);
}

function draw() {
  const { word, node } = headline(status, actions(), followed(status.zones));
  render(node, $("#headline"));
  document.title = `${word.toUpperCase()} · ${site.title}`;
  render(notices(status), $("#notices"));
  render(bar(), $("#top"));
  // The view may scroll now, before the observer would report the band's new height.
  noteBandHeight();
  view.show?.(status);
}

// On a phone the band stays on the screen, so nothing may be scrolled to behind it.
function noteBandHeight() {
  const height = $("#headline").offsetHeight + 8;
  document.documentElement.style.setProperty("--band-height", `${height}px`);
}
new ResizeObserver(noteBandHeight).observe($("#headline"));

/** @param {Status} latest */
function show(latest) {
  status = latest;
  sound({ ...status, zones: audible(status.zones) });
  if (current) return draw();
  $("#headline").replaceChildren();
  addEventListener("hashchange", route);
  followSession(() => (mayOpen(current) ? draw() : route()));
  addEventListener("following", draw);
  route();
}

follow(show, () => view.siteChanged?.());
