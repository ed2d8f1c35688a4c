// Asking the server. Addresses are relative, so each carries the page's token.

import { $ } from "./dom.js";
import { set } from "./store.js";

const GONE = "The studio does not answer. Start it again, and open its new address: all that was saved is still there.";

export async function request(path, options) {
  const response = await fetch(path, options).catch(() => null);
  if (!response || response.status === 403) throw Object.assign(new Error(GONE), { gone: true });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(error), { conflict: response.status === 409 });
}

export const get = async (path) => (await request(path)).json();

export async function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

let retries = [];

// Steps that were not kept stay on offer, whatever else goes wrong meanwhile.
export function complain(error, again) {
  if (again) retries.push(again);
  $("#message span").textContent = error.message;
  $("#message").hidden = false;
  $("#again").hidden = !retries.length;
  set({ lost: retries.length > 0 });
}

export function dismiss() {
  retries = [];
  $("#message").hidden = $("#again").hidden = true;
  set({ lost: false });
}

// Runs a task one at a time. Calls that come meanwhile become one more run.
export function coalesced(task) {
  let running = null;
  let wanted = false;
  async function run() {
    while (wanted) {
      wanted = false;
      await task().catch(complain);
    }
    running = null;
  }
  return () => {
    wanted = true;
    running ??= run();
    return running;
  };
}

$("#dismiss").onclick = dismiss;
$("#again").onclick = () => {
  const waiting = retries;
  dismiss();
  for (const again of waiting) again();
};
