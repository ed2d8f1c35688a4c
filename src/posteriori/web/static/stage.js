// Drawing the stage: the image, a layer of the model's, the labels and what the tools show.

import { camera, extent, toImage, toScreen } from "./camera.js";
import { $ } from "./dom.js";
import { on, set, store } from "./store.js";
import { Tiles } from "./tiles.js";

const canvas = $("canvas");
const context = canvas.getContext("2d");
const picture = new Tiles(redraw);
const overlay = new Tiles(redraw);
const paths = new WeakMap();
let frame = null;

export function redraw() {
  if (!frame) frame = requestAnimationFrame(draw);
}

function draw() {
  frame = null;
  if (!store.image) return;
  const [width, height] = [camera.width, camera.height].map((each) => Math.round(each * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  context.reset();
  const drawn = drawTiles();
  const scale = camera.scale * devicePixelRatio;
  context.setTransform(scale, 0, 0, scale, camera.x * devicePixelRatio, camera.y * devicePixelRatio);
  context.lineJoin = context.lineCap = "round";
  if ($("#labels").checked) drawShapes();
  store.sketches.forEach(drawSketch);
  drawMarks();
  report(drawn);
}

function drawTiles() {
  const { image, model, layer, bands } = store;
  const root = `images/${image.number}`;
  const grid = model?.grids[layer];
  picture.show({ path: `${root}/image`, query: bands.map((band) => `band=${band}`).join("&"), grid: image.grid });
  overlay.show(grid && { path: `${root}/${layer}`, query: `version=${model.version}`, grid });
  context.save();
  const onScreen = (each) => each * devicePixelRatio;
  context.rect(...toScreen(0, 0).map(onScreen), ...extent().map((each) => onScreen(each * camera.scale)));
  context.clip();
  const under = picture.draw(context, true);
  context.globalAlpha = $("#opacity").valueAsNumber;
  const over = overlay.draw(context, false);
  context.restore();
  return [under, over];
}

function report(drawn) {
  const busy = Boolean(store.unsaved || store.fitting || drawn.some((each) => !each.complete));
  const reading = drawn.some((each) => each.partial) && "Reading the image…";
  const preview = drawn[1].preview && "A preview at this size. Zoom in for the map as it will be saved.";
  $("#caption").textContent = reading || preview || "";
  $("#caption").hidden = !(reading || preview);
  $("#stage").ariaBusy = busy;
  if (busy !== store.busy) set({ busy });
}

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
function outline(path, width = 1) {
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

on("camera image shapes model layer bands sketches cursor mark pixel tool unsaved fitting", redraw);
on("unsaved fitting model layer camera bands", () => {
  $("#stage").ariaBusy = true;
});
for (const id of ["#opacity", "#labels", "#size"]) $(id).oninput = redraw;
