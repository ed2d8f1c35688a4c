// The lower canvas: the image, and one of the model's layers over it.

import { camera, cleared, extent, toScreen } from "./camera.js";
import { $, onNextFrame } from "./dom.js";
import { on, set, store } from "./store.js";
import { Tiles } from "./tiles.js";

const context = $("#tiles").getContext("2d");
const redraw = onNextFrame(draw);
const picture = new Tiles(redraw);
const overlay = new Tiles(redraw);
let complete = false;

function chooseSources() {
  const { image, model, layer, bands } = store;
  if (!image) return;
  const root = `images/${image.number}`;
  const grid = model?.grids[layer];
  picture.show({ path: `${root}/image`, query: bands.map((band) => `band=${band}`).join("&"), grid: image.grid });
  overlay.show(grid && { path: `${root}/${layer}`, query: `version=${model.version}`, grid });
  complete = false;
  showBusy();
}

function draw() {
  if (!store.image) return;
  const opacity = $("#opacity").valueAsNumber;
  const onScreen = (each) => each * devicePixelRatio;
  cleared(context).rect(...toScreen(0, 0).map(onScreen), ...extent().map((each) => onScreen(each * camera.scale)));
  context.clip();
  const under = picture.draw(context, true);
  // Tissue is painted by its colour, so that stays under the map.
  if (store.model?.grids[store.layer] && !(store.layer === "map" && store.work.pictures)) fadeToGrey(1.5 * opacity);
  context.globalAlpha = opacity;
  const over = overlay.draw(context, false);
  const reading = (under.partial || over.partial) && "Reading the image…";
  const caption = reading || (over.preview && "A preview at this size. Zoom in for the model's exact map.");
  Object.assign($("#caption"), { hidden: !caption, textContent: caption });
  complete = under.complete && over.complete;
  showBusy();
}

// Strong colours under a layer would pass for its own.
function fadeToGrey(share) {
  context.save();
  Object.assign(context, {
    globalCompositeOperation: "saturation",
    globalAlpha: Math.min(share, 1),
    fillStyle: "grey",
  });
  context.fillRect(0, 0, context.canvas.width, context.canvas.height);
  context.restore();
}

function showBusy() {
  const busy = Boolean(store.unsaved || store.fitting || !complete);
  $("#stage").ariaBusy = busy;
  if (busy !== store.busy) set({ busy });
}

on("camera image model layer bands", chooseSources);
on("camera image layer bands", redraw);
on("model", () => overlay.loading || redraw());
on("unsaved fitting", showBusy);
$("#opacity").oninput = redraw;
