// @ts-nocheck
// Levels that can be read across a room. /kiosk?zone=a&zone=b shows only those zones.
import { sound, soundButton } from "../shared/alarm.js";
import { $, h, render } from "../shared/dom.js";
import { follow, worstFirst } from "../shared/follow.js";
import { advice, drillNotice, headline, icon, reasons, wait } from "../shared/levels.js";
import { clock, site, zoneTitle } from "../shared/site.js";

const wanted = new URLSearchParams(location.search).getAll("zone");
const missing = (name) => ({
  zone: name,
  level: "unknown",
  reasons: [{ text: "The site has no such zone" }],
});

function tile(zone, nowS) {
  const { figure, words } = wait(zone, nowS);
  return h("article", { key: zone.zone, class: ["tile", zone.level], "data-zone": zone.zone }, [
    h("div", [
      h("h2", zoneTitle(zone.zone)),
      icon(zone.level),
      h("strong", { class: "level" }, zone.level),
      h("p", { class: "advice" }, advice(zone)),
      zone.level !== "clear" && h("p", [h("b", { role: "timer" }, figure), words]),
      h("p", reasons(zone)[0]),
      zone.mills_only && h("small", "Mills only"),
      drillNotice(zone),
    ]),
  ]);
}

const stayAwake = () => navigator.wakeLock?.request().catch(() => {});
document.addEventListener("visibilitychange", stayAwake);
stayAwake();

let begun = false;
follow((status) => {
  const chosen = wanted.map(
    (name) => status.zones.find((zone) => zone.zone === name) ?? missing(name),
  );
  const zones = wanted.length ? worstFirst(chosen) : status.zones;
  const { word, node } = headline({ ...status, zones });
  const columns = zones.length <= 3 ? zones.length : Math.ceil(Math.sqrt(zones.length));
  sound({ ...status, zones });
  if (!begun) $("#kiosk").replaceChildren();
  begun = true;
  document.title = `${word.toUpperCase()} · ${site.title}`;
  render(
    h("div", { class: "wall" }, [
      status.lost && node,
      h(
        "main",
        { style: { "--columns": columns } },
        zones.map((zone) => tile(zone, status.timeS)),
      ),
      h("footer", [
        h("a", { href: "/" }, site.title),
        soundButton(),
        h("time", status.lost ? "--:--:--" : clock(status.timeS)),
      ]),
    ]),
    $("#kiosk"),
  );
});
