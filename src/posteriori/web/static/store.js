// What the page knows. Each part of the page listens for the fields that it shows.

export const store = {
  work: null, // the classes, the images and the revision
  image: null, // the one shown: its number, grid and bands
  shapes: new Map(),
  model: null,
  accuracy: null,
  job: null,
  key: null, // of the class that is painted
  tool: "brush",
  layer: "map",
  bands: [],
  sketches: [], // strokes that are being painted, or are not yet saved
  cursor: null,
  mark: null, // a box to point out
  pixel: null,
  unsaved: 0,
  lost: false, // whether a step waits to be tried again
  fault: null, // why there is no model
  fitting: false,
  clustering: false,
  busy: true, // until the stage shows all that is known
  camera: null,
};

const listeners = [];

export function set(changes) {
  Object.assign(store, changes);
  for (const { fields, listener } of listeners) {
    if (fields.some((field) => field in changes)) listener();
  }
}

export function on(fields, listener) {
  listeners.push({ fields: fields.split(" "), listener });
}
