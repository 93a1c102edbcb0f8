// Figures and times as text, where they do not depend on the site. Times are POSIX seconds.

/** @param {string} text An ISO 8601 time. */
export const seconds = (text) => Date.parse(text) / 1000;
/** @param {number} timeS */
export const iso = (timeS) => new Date(timeS * 1000).toISOString();
/** @param {number} vPerM */
export const kilovolts = (vPerM) => `${vPerM < 0 ? "−" : "+"}${Math.abs(vPerM / 1000).toFixed(2)}`;
/** @param {number} share */
export const percent = (share) =>
  share < 0.01 ? "<1%" : share > 0.99 ? ">99%" : `${Math.round(share * 100)}%`;
/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @type {Record<string, number>} */
export const KM_PER_UNIT = { km: 1, mi: 1.609344, nmi: 1.852 };

/** @param {number} lengthS */
export function duration(lengthS) {
  if (lengthS < 60) return `${Math.max(0, Math.round(lengthS))} s`;
  const minutes = Math.round(lengthS / 60);
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** @param {number} leftS */
export function countdown(leftS) {
  const whole = Math.ceil(leftS);
  const parts = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, whole % 60];
  return parts
    .slice(parts[0] ? 0 : 1)
    .map((part) => String(part).padStart(2, "0"))
    .join(":");
}

/** @param {number} count */
export const figure = (count) => count.toLocaleString("en-GB");
/** Such as "2,000 zones". @param {number} count @param {string} thing */
export const counted = (count, thing) => `${figure(count)} ${thing}${count === 1 ? "" : "s"}`;
