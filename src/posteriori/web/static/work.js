// Keeping the page in step with the server.

import { coalesced, complain, dismiss, get, post } from "./api.js";
import { $ } from "./dom.js";
import { on, set, store } from "./store.js";

let queue = Promise.resolve();
let wantedImage = 0;
let fits = 0;

// Whatever reads or changes the revision waits its turn.
export function inTurn(task) {
  const result = queue.then(task);
  queue = result.catch(() => {});
  return result;
}

function withWork(work) {
  const keys = work.classes.map((each) => each.key);
  return { work, key: keys.includes(store.key) ? store.key : (keys[0] ?? null) };
}

async function load(number) {
  const { state, shapes, ...image } = await get(`images/${number}`);
  const moved = number !== store.image?.number;
  const sameBands = String(image.bands) === String(store.image?.bands);
  set({
    ...withWork(state),
    ...(moved && { image: { ...image, number, name: state.images[number].name }, mark: null, pixel: null }),
    ...(moved && { model: store.model && { ...store.model, grids: {} } }),
    bands: sameBands ? store.bands : image.shown,
    shapes: new Map(shapes.map((shape) => [shape.number, shape])),
  });
  history.replaceState(null, "", `#${number + 1}`);
  refit();
}

export function openImage(number) {
  wantedImage = number;
  if (!store.lost) dismiss();
  return inTurn(() => number === wantedImage && load(number)).catch((error) => {
    if (store.work) set({ work: store.work }); // the list goes back to the image that is shown
    complain(error);
  });
}

// From the image that was last asked for, so that an unreadable one can be passed.
export function turn(steps) {
  const count = store.work.images.length;
  if (count > 1) openImage((wantedImage + steps + count) % count);
}

const fetchModel = coalesced(async () => {
  const own = fits;
  const { number } = store.image;
  let [model, fault] = [null, null];
  try {
    model = await get(`images/${number}/model`);
  } catch (error) {
    fault = error.message;
  }
  if (number === store.image.number) set({ model, fault, fitting: own !== fits });
});

export function refit() {
  fits += 1;
  set({ fitting: true });
  return fetchModel();
}

async function apply({ state, added, removed }, follow) {
  const here = (shape) => shape.image === store.image.name;
  const changed = [...added, ...removed];
  if (follow && changed.length && !changed.some(here)) {
    wantedImage = Math.max(
      state.images.findIndex((image) => image.name === changed[0].image),
      0,
    );
    return load(wantedImage);
  }
  for (const shape of removed) store.shapes.delete(shape.number);
  for (const shape of added.filter(here)) store.shapes.set(shape.number, shape);
  set({ ...withWork(state), shapes: store.shapes });
  refit();
}

// Sends what is made from the revision that this page shows. If another tab has moved on, it catches up.
export async function send(path, body = {}) {
  try {
    return await post(path, { ...body, revision: store.work.revision });
  } catch (error) {
    if (error.conflict) await load(store.image.number);
    throw error;
  }
}

// Tells whether the step was saved.
export function step(path, body) {
  const retraces = path === "undo" || path === "redo";
  set({ unsaved: store.unsaved + 1 });
  return inTurn(async () => {
    try {
      if (retraces && !store.work[path]) return false;
      await apply(await send(path, body), retraces);
      if (!store.lost) dismiss(); // news of a lost step stays until it is answered
      return true;
    } catch (error) {
      complain(error, (error.conflict || error.gone) && !retraces && (() => step(path, body)));
      return false;
    } finally {
      set({ unsaved: store.unsaved - 1 });
    }
  });
}

on("unsaved work lost", () => {
  const painted = store.work?.images.some((image) => image.shapes) ? "All strokes are kept" : "";
  $("#kept").classList.toggle("lost", store.lost);
  $("#kept").textContent = store.lost ? "A step was not kept" : store.unsaved ? "Keeping…" : painted;
});

addEventListener("beforeunload", (event) => {
  if (store.unsaved) event.preventDefault();
});

addEventListener("focus", () => {
  inTurn(async () => {
    if (store.image && (await get("state")).revision !== store.work.revision) await load(store.image.number);
  }).catch(() => {});
});
