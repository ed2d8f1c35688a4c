// Which part of the image is on the stage. Places are in the pixels of its full resolution.

import { $ } from "./dom.js";
import { set, store } from "./store.js";

const TOP = 52; // under the tools
const MARGIN = 12;
const CLOSEST = 48; // screen pixels across one of the image's

export const camera = { scale: 1, x: 0, y: 0, width: 1, height: 1, fitted: true };
export const extent = ({ width, height, scale } = store.image.grid) => [width * scale[0], height * scale[1]];
export const toImage = (x, y) => [(x - camera.x) / camera.scale, (y - camera.y) / camera.scale];
export const toScreen = (x, y) => [camera.x + x * camera.scale, camera.y + y * camera.scale];

function scaleFor(width, height) {
  return Math.max(Math.min((camera.width - 2 * MARGIN) / width, (camera.height - TOP - MARGIN) / height), 1e-6);
}

function bounded(scale) {
  const whole = scaleFor(...extent());
  return Math.min(Math.max(scale, whole / 2), Math.max(CLOSEST / store.image.grid.scale[0], whole));
}

// Some of the image always stays in sight.
function move(scale, x, y, fitted = false) {
  const [width, height] = extent();
  camera.x = Math.min(Math.max(x, 60 - width * scale), camera.width - 60);
  camera.y = Math.min(Math.max(y, 60 - height * scale), camera.height - 60);
  set({ camera: Object.assign(camera, { scale, fitted }) });
}

function centre(x, y, scale, fitted) {
  move(scale, camera.width / 2 - x * scale, (camera.height + TOP - MARGIN) / 2 - y * scale, fitted);
}

export function fit() {
  const [width, height] = extent();
  centre(width / 2, height / 2, scaleFor(width, height), true);
}

export function goTo([left, top, right, bottom]) {
  const side = Math.max(
    4 * (right - left),
    4 * (bottom - top),
    Math.min(extent()[0] / 2, 300 * store.image.grid.scale[0]),
  );
  const scale = bounded(Math.max(scaleFor(side, side), scaleFor(...extent())));
  // Near an edge, it shows more of the image instead of what lies beyond.
  const [x, y] = [left + right, top + bottom].map((sum, axis) => {
    const length = extent()[axis];
    const half = Math.min([camera.width - 2 * MARGIN, camera.height - TOP - MARGIN][axis] / scale, length) / 2;
    return Math.min(Math.max(sum / 2, half), length - half);
  });
  centre(x, y, scale);
}

export const pan = (across, down) => move(camera.scale, camera.x + across, camera.y + down);

export function zoom(factor, x = camera.width / 2, y = camera.height / 2) {
  const scale = bounded(camera.scale * factor);
  const [across, down] = toImage(x, y);
  move(scale, x - across * scale, y - down * scale);
}

// A canvas's context, empty and as large as the stage.
export function cleared(context) {
  const [width, height] = [camera.width, camera.height].map((each) => Math.round(each * devicePixelRatio));
  if (context.canvas.width !== width || context.canvas.height !== height)
    Object.assign(context.canvas, { width, height });
  context.reset();
  return context;
}

export function measure() {
  const { width, height } = $("#stage").getBoundingClientRect();
  Object.assign(camera, { width, height });
  if (!store.image) return;
  if (camera.fitted) fit();
  else pan(0, 0);
}

new ResizeObserver(measure).observe($("#stage"));
$("#zoom-in").onclick = () => zoom(1.6);
$("#zoom-out").onclick = () => zoom(1 / 1.6);
$("#fit").onclick = fit;
