// The site, and figures in its units and time zone. Times are the hub's, in POSIX seconds.
import { insist } from "./api.js";

const KM_PER_UNIT = { km: 1, mi: 1.609344, nmi: 1.852 };

export const site = await insist("site");
export const plans = new Map(site.zones.map((zone) => [zone.name, zone]));
export const zoneTitle = (name) => (name ? (plans.get(name)?.title ?? name) : "All zones");

export const seconds = (text) => Date.parse(text) / 1000;
export const iso = (timeS) => new Date(timeS * 1000).toISOString();
export const inUnit = (km) => km / KM_PER_UNIT[site.distance_unit];
export const distance = (km) => `${+inUnit(km).toFixed(1)} ${site.distance_unit}`;
export const kilovolts = (vPerM) => `${vPerM < 0 ? "−" : "+"}${Math.abs(vPerM / 1000).toFixed(2)}`;
export const percent = (share) =>
  share < 0.01 ? "<1%" : share > 0.99 ? ">99%" : `${Math.round(share * 100)}%`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

function formatter(options, locale = "en-GB") {
  const format = new Intl.DateTimeFormat(locale, {
    timeZone: site.time_zone,
    hourCycle: "h23",
    ...options,
  });
  return (timeS) => format.format(timeS * 1000);
}

const HOUR = { hour: "2-digit", minute: "2-digit" };
export const minute = formatter(HOUR);
export const second = formatter({ ...HOUR, second: "2-digit" });
export const clock = formatter({ ...HOUR, second: "2-digit", timeZoneName: "short" }, "en-US");
export const day = formatter({ weekday: "short", day: "numeric", month: "short", year: "numeric" });
const sortable = formatter({ dateStyle: "short", timeStyle: "short" }, "sv-SE");

/** A time of day, with the date unless it falls on the day of `nowS`. */
export const moment = (timeS, nowS) =>
  day(timeS) === day(nowS) ? minute(timeS) : `${day(timeS)}, ${minute(timeS)}`;

/** To and from the value of a datetime-local input. */
export const toInput = (timeS) => sortable(timeS).replace(" ", "T");
export function fromInput(text) {
  const asIfUtcS = seconds(`${text}Z`);
  const offsetS = (timeS) => seconds(`${toInput(timeS)}Z`) - timeS;
  return asIfUtcS - offsetS(asIfUtcS - offsetS(asIfUtcS));
}

export function duration(lengthS) {
  if (lengthS < 60) return `${Math.max(0, Math.round(lengthS))} s`;
  const minutes = Math.round(lengthS / 60);
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function countdown(leftS) {
  const whole = Math.ceil(leftS);
  const parts = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, whole % 60];
  return parts
    .slice(parts[0] ? 0 : 1)
    .map((part) => String(part).padStart(2, "0"))
    .join(":");
}
