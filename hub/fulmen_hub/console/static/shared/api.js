// Requests to the hub. Paths, queries, bodies and answers are typed by the hub's OpenAPI.
/** @import { Answer, Body, Method, Path, Query, Schema } from "types/api" */

const RETRY_MS = 1000;

/** The hub answered, and said no. */
export class Refusal extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Who is logged in. The console fills it before it opens a view. */
export const session = /** @type {Schema["OwnAccount"]} */ ({});

/** @param {number} ms @returns {Promise<void>} */
export const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

/** @param {unknown} error */
export const causeOf = (error) => (error instanceof Error ? error.message : String(error));

/** True once the user has asked to log out. Any request may be the first to learn that it worked. */
export let loggingOut = false;

// A second navigation would cancel the first, and on a slow link every one after it.
let leaving = false;
addEventListener("pageshow", () => {
  leaving = false;
});

function goToLogin() {
  if (leaving || location.pathname === "/login") return;
  leaving = true;
  const next = location.pathname + location.search + location.hash;
  location.assign(loggingOut ? "/login" : `/login?${new URLSearchParams({ next })}`);
}

export async function logOut() {
  loggingOut = true;
  await send("DELETE", "session");
  goToLogin();
}

/** @typedef {{ timeoutMs?: number, signal?: AbortSignal }} Limits */

/** @param {string} path @param {Limits & Omit<RequestInit, "signal">} options */
export async function request(path, { timeoutMs = 70_000, signal, ...options } = {}) {
  // `AbortSignal.any` would do this, but phones from before 2024 lack it.
  const either = new AbortController();
  const abort = () => either.abort();
  setTimeout(abort, signal?.aborted ? 0 : timeoutMs);
  signal?.addEventListener("abort", abort, { signal: either.signal });
  let response;
  try {
    response = await fetch(`/api/v1/${path}`, { ...options, signal: either.signal });
  } catch {
    throw new Error("the hub does not answer");
  }
  if (response.ok) return response;
  if (response.status === 401) goToLogin();
  const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
  throw new Refusal(detail, response.status);
}

/**
 * Puts each value into its `{name}` in the path, or else into the query.
 * @param {string} path @param {object} values
 */
export function address(path, values) {
  const query = new URLSearchParams();
  let filled = path;
  for (const [name, value] of Object.entries(values)) {
    if (path.includes(`{${name}}`)) filled = filled.replace(`{${name}}`, encodeURIComponent(value));
    else for (const one of [value ?? []].flat()) query.append(name, one);
  }
  return `${filled}?${query}`;
}

/**
 * @template {Path<"get">} P
 * @param {P} path @param {Query<P, "get">} [query] @param {Limits} [limits]
 * @returns {Promise<Answer<P, "get">>}
 */
export async function get(path, query, limits) {
  return (await request(address(path, query ?? {}), limits)).json();
}

/**
 * @template {Method} M
 * @template {Path<Lowercase<M>>} P
 * @param {M} method @param {P} path @param {Body<P, Lowercase<M>>} [body]
 * @param {Query<P, Lowercase<M>>} [query] @param {Limits} [limits]
 * @returns {Promise<Answer<P, Lowercase<M>>>}
 */
export async function send(method, path, body, query, limits) {
  const response = await request(address(path, query ?? {}), {
    method,
    headers: { "Content-Type": "application/json", "X-CSRF-Token": session.csrf_token ?? "" },
    body: JSON.stringify(body),
    timeoutMs: 10_000,
    ...limits,
  });
  return /** @type {any} */ (response.status === 204 ? null : response.json());
}

/**
 * Repeats the request until the hub answers.
 * @template {Path<"get">} P
 * @param {P} path @param {Query<P, "get">} [query]
 */
export async function insist(path, query) {
  for (;;) {
    try {
      return await get(path, query, { timeoutMs: 10_000 });
    } catch {
      await sleep(RETRY_MS);
    }
  }
}
