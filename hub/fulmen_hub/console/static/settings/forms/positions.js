// Positions as people copy them from a map or a GPS receiver.

/** Latitude and longitude. @typedef {[number, number]} Position */

const DEGREES = String.raw`([-+]?\d+(?:\.\d+)?)`;
const PART = String.raw`(\d+(?:\.\d+)?)`;
const SIZE = String.raw`${DEGREES}(?:\s*[°º](?:\s*${PART}\s*['′’](?:\s*${PART}\s*(?:["″”]|''))?)?)?`;
const BETWEEN = String.raw`(?:\s*[,;]\s*|\s+)`;
const SIDE_LAST = new RegExp(String.raw`^${SIZE}\s*([NSEW])?${BETWEEN}${SIZE}\s*([NSEW])?$`);

export const POSITION_EXAMPLE = "28.5402, -80.6113";

/** @param {(string | undefined)[]} words Degrees, minutes, seconds and the side. */
function angle([degrees = "", minutes = "0", seconds = "0", side]) {
  const negative = degrees.startsWith("-");
  if (+minutes >= 60 || +seconds >= 60 || (negative && side)) return Number.NaN;
  const size = Math.abs(+degrees) + +minutes / 60 + +seconds / 3600;
  return +(negative || side === "S" || side === "W" ? -size : size).toFixed(7);
}

/** Latitude comes first, unless the sides say otherwise. @param {string} text @returns {Position | undefined} */
export function positionIn(text) {
  const plain = text
    .toUpperCase()
    .replaceAll("−", "-")
    .replace(/[()[\]]/g, "")
    .trim();
  const match = SIDE_LAST.exec(plain.replace(/,$/, ""));
  if (!match) return undefined;
  const [first, second] = [match.slice(1, 5), match.slice(5)];
  const sides = `${first[3] ?? ""}${second[3] ?? ""}`;
  if (!/^([NS][EW]|[EW][NS]|)$/.test(sides)) return undefined;
  const [lat, lon] = (/^[EW]/.test(sides) ? [second, first] : [first, second]).map(angle);
  return Math.abs(lat) <= 90 && Math.abs(lon) <= 180 ? [lat, lon] : undefined;
}

/** @param {number[]} position */
export const positionText = (position) => position.join(", ");

/** With its sides spelled out, so that a lost minus sign shows. @param {number[]} position */
export const positionInWords = ([lat, lon]) =>
  `${Math.abs(lat).toFixed(4)}° ${lat < 0 ? "S" : "N"}, ${Math.abs(lon).toFixed(4)}° ${lon < 0 ? "W" : "E"}`;
