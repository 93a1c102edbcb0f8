// The drafts of this tab. They outlive a change of view, a reload and a session that ran out.
import { loggingOut, session } from "../shared/api.js";
import { Draft } from "./forms/draft.js";

const PREFIX = "draft ";

/** By the address of their page. @type {Map<string, Draft>} */
const drafts = new Map();
let restored = false;

/** Drafts may hold passwords, so they are in the tab's storage only while the page is away. */
function forgetStored() {
  for (const key of Object.keys(sessionStorage))
    if (key.startsWith(PREFIX)) sessionStorage.removeItem(key);
}

function store() {
  if (loggingOut) return drafts.clear();
  // The smallest go first, since a large import can fill the storage.
  const begun = [...drafts].filter(([, draft]) => draft.work.began);
  const texts = begun.map(([address, { work }]) => [
    address,
    JSON.stringify({ by: session.name, work }),
  ]);
  try {
    for (const [address, text] of texts.sort((a, b) => a[1].length - b[1].length))
      sessionStorage.setItem(PREFIX + address, text);
  } catch {}
}

function restore() {
  for (const [key, text] of Object.entries(sessionStorage)) {
    const { by, work } = key.startsWith(PREFIX) ? JSON.parse(text) : { by: null, work: null };
    if (by !== session.name) continue;
    const draft = Object.assign(new Draft(work.began.saved, () => {}), { work });
    drafts.set(key.slice(PREFIX.length), draft);
  }
  forgetStored();
  document.addEventListener("visibilitychange", () => (document.hidden ? store() : forgetStored()));
  restored = true;
}

export function unsaved() {
  if (!restored) restore();
  return drafts;
}

/** The addresses, under `section`, of the pages that have changes. @param {string} section */
export const unsavedIn = (section) =>
  [...unsaved()]
    .filter(([address, draft]) => address.split("/")[0] === section && draft.hasChanges)
    .map(([address]) => address);
