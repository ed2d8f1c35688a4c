// The upper canvas: the labels, and what the tools show.

import { camera, cleared, toImage } from "./camera.js";
import { $, onNextFrame } from "./dom.js";
import { on, store } from "./store.js";

const context = $("#marks").getContext("2d");
const paths = new WeakMap();

export const redrawMarks = onNextFrame(() => {
  if (!store.image) return;
  const scale = camera.scale * devicePixelRatio;
  cleared(context).setTransform(scale, 0, 0, scale, camera.x * devicePixelRatio, camera.y * devicePixelRatio);
  context.lineJoin = context.lineCap = "round";
  if ($("#labels").checked) drawShapes();
  store.sketches.forEach(drawSketch);
  drawMarks();
});

function pathOf(shape) {
  if (!paths.has(shape)) {
    const path = new Path2D();
    for (const ring of shape.rings) {
      path.moveTo(ring[0], ring[1]);
      for (let k = 2; k < ring.length; k += 2) path.lineTo(ring[k], ring[k + 1]);
    }
    paths.set(shape, path);
  }
  return paths.get(shape);
}

// Dark under light, so that it shows on anything.
function outline(path, width = 1.5) {
  for (const [colour, wide] of [
    ["#000a", width + 1.5],
    ["white", width],
  ]) {
    context.strokeStyle = colour;
    context.lineWidth = wide / camera.scale;
    context.stroke(path);
  }
}

function drawShapes() {
  const colours = new Map(store.work.classes.map((each) => [each.key, each.colour]));
  const [left, top, right, bottom] = [...toImage(0, 0), ...toImage(camera.width, camera.height)];
  for (const shape of store.shapes.values()) {
    const { box } = shape;
    if (box[2] < left || box[0] > right || box[3] < top || box[1] > bottom) continue;
    context.fillStyle = `${colours.get(shape.key)}b0`;
    context.fill(pathOf(shape), "evenodd");
    if (Math.max(box[2] - box[0], box[3] - box[1]) * camera.scale > 4) outline(pathOf(shape));
  }
}

function drawSketch({ points, radius, colour, open }) {
  const path = new Path2D();
  path.moveTo(...points[0]);
  for (const point of open && store.cursor ? [...points, store.cursor] : points) path.lineTo(...point);
  context.fillStyle = context.strokeStyle = `${colour}b0`;
  if (radius) {
    context.lineWidth = 2 * radius;
    context.stroke(path);
    context.fill(circle(points[0], points.length === 1 ? radius : 0));
    return;
  }
  context.fill(path);
  outline(path);
  if (open) outline(circle(points[0], 5 / camera.scale));
}

function circle(centre, radius) {
  const path = new Path2D();
  path.arc(...centre, radius, 0, 2 * Math.PI);
  return path;
}

function drawMarks() {
  const { mark, pixel, cursor, tool } = store;
  if (mark) {
    const [path, gap] = [new Path2D(), 5 / camera.scale];
    path.roundRect(mark[0] - gap, mark[1] - gap, mark[2] - mark[0] + 2 * gap, mark[3] - mark[1] + 2 * gap, gap);
    outline(path, 2.5);
  }
  if (pixel) outline(circle([pixel[0] + 0.5, pixel[1] + 0.5], Math.max(7 / camera.scale, 0.8)), 2);
  if (cursor && (tool === "brush" || tool === "eraser")) outline(circle(cursor, brushRadius()));
}

// A brush keeps its size on the screen, but covers a pixel at least.
export const brushRadius = () => Math.max($("#size").valueAsNumber / camera.scale, 0.75 * store.image.grid.scale[0]);

on("camera image shapes sketches cursor mark pixel tool", redrawMarks);
for (const id of ["#labels", "#size"]) $(id).oninput = redrawMarks;
