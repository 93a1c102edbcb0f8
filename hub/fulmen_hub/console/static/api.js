const RETRY_MS = 1000;

export const session = {};

export const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

export async function request(path, { timeoutMs = 70_000, ...options } = {}) {
  let response;
  try {
    response = await fetch(`/api/v1/${path}`, {
      ...options,
      signal: AbortSignal.timeout(timeoutMs),
    });
  } catch {
    throw new Error("the hub does not answer");
  }
  if (response.ok) return response;
  if (response.status === 401 && location.pathname !== "/login") {
    location.assign(`/login?${new URLSearchParams({ next: location.pathname + location.search })}`);
  }
  const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
  throw Object.assign(new Error(detail), { refused: true });
}

export async function get(path, query = {}, timeoutMs = undefined) {
  return (await request(`${path}?${new URLSearchParams(query)}`, { timeoutMs })).json();
}

export async function send(method, path, body) {
  const headers = { "Content-Type": "application/json", "X-CSRF-Token": session.csrf_token ?? "" };
  const response = await request(path, {
    method,
    headers,
    body: JSON.stringify(body),
    timeoutMs: 10_000,
  });
  return response.status === 204 ? null : response.json();
}

/** Repeats the request until the hub answers. */
export async function insist(path) {
  for (;;) {
    try {
      return await get(path, {}, 10_000);
    } catch {
      await sleep(RETRY_MS);
    }
  }
}

/** Runs `job` every so often, never twice at once. Returns a function that runs it again now. */
export function keepUp(everyMs, job, failed) {
  let wanted = false;
  let wake = () => {};
  (async () => {
    for (;;) {
      wanted = false;
      await job().catch(failed);
      if (!wanted) await Promise.race([sleep(everyMs), new Promise((resolve) => (wake = resolve))]);
    }
  })();
  return () => {
    wanted = true;
    wake();
  };
}
