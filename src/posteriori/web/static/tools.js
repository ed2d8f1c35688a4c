// The pointer on the stage: painting, moving and zooming.

import { complain } from "./api.js";
import { camera, extent, pan, toImage, zoom } from "./camera.js";
import { $, $$ } from "./dom.js";
import { brushRadius } from "./marks.js";
import { on, set, store } from "./store.js";
import { step } from "./work.js";

const NEAR = 8; // screen pixels, within which a click is on a corner
const canvas = $("#marks");
let sketch = null;
let grip = null; // where the pointer was, while it moves the image
let spaceHeld = false;

const placeOf = (event) => toImage(event.offsetX, event.offsetY);
const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]) * camera.scale;
const inside = (place) => place.every((each, axis) => each >= 0 && each < extent()[axis]);
const drop = (own) => set({ sketches: store.sketches.filter((each) => each !== own) });

function begin(place) {
  const own =
    store.tool === "eraser"
      ? { key: null, colour: "#ffffff" }
      : store.work.classes.find(({ key }) => key === store.key);
  if (!own) {
    $("#new-class").focus();
    return complain(new Error("Add a class first, and then paint some of it."));
  }
  const open = store.tool === "polygon";
  sketch = { points: [place], radius: open ? null : brushRadius(), key: own.key, colour: own.colour, open };
  sketch.image = store.image.number;
  $("#labels").checked = true;
  set({ sketches: [...store.sketches, sketch] });
}

export async function finish() {
  const own = sketch;
  if (!own || (own.open && own.points.length < 3)) return;
  sketch = null;
  own.open = false;
  const { image, key, points, radius } = own;
  if (await step("paint", { image, key, points, radius })) set({ mark: null });
  drop(own);
}

export function abandon() {
  drop(sketch);
  sketch = null;
}

// Takes back a polygon's last corner, and tells whether there was one.
export function dropCorner() {
  if (!sketch?.open) return false;
  if (sketch.points.length === 1) abandon();
  else sketch.points.pop();
  set({ sketches: store.sketches });
  return true;
}

function addCorner(place) {
  if (sketch.points.length > 2 && apart(place, sketch.points[0]) < NEAR) finish();
  else if (apart(place, sketch.points.at(-1)) > 2) sketch.points.push(place);
}

export function holdSpace(held) {
  spaceHeld = held;
  canvas.dataset.tool = held ? "pan" : store.tool;
}

canvas.onpointerdown = (event) => {
  if (!store.image || !event.isPrimary) return;
  event.preventDefault();
  document.activeElement.blur();
  canvas.setPointerCapture(event.pointerId);
  const place = placeOf(event);
  if (event.button || spaceHeld || store.tool === "pan") grip = event;
  else if (store.tool === "inspect") set({ pixel: inside(place) ? place.map(Math.floor) : null });
  else if (sketch?.open) addCorner(place);
  else begin(place);
};

canvas.onpointermove = (event) => {
  if (!store.image || !event.isPrimary) return;
  if (grip) {
    pan(event.clientX - grip.clientX, event.clientY - grip.clientY);
    grip = event;
  }
  const place = placeOf(event);
  // With the button held, a polygon is drawn freehand.
  const drawing = sketch && !grip && event.buttons === 1;
  if (drawing && apart(place, sketch.points.at(-1)) > (sketch.open ? NEAR : 2)) sketch.points.push(place);
  set({ cursor: place });
};

canvas.onpointerup = canvas.onpointercancel = () => {
  if (!grip && !sketch?.open) finish();
  grip = null;
};
canvas.onpointerleave = () => set({ cursor: null });
canvas.ondblclick = finish;
canvas.oncontextmenu = (event) => event.preventDefault();

canvas.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1); // a pinch sets the key
    if (store.image) zoom(2 ** (-Math.min(Math.max(pixels, -300), 300) / 300), event.offsetX, event.offsetY);
  },
  { passive: false },
);

function showTool() {
  for (const button of $$("button[data-tool]")) button.ariaPressed = button.dataset.tool === store.tool;
  holdSpace(spaceHeld);
}

for (const button of $$("button[data-tool]")) button.onclick = () => set({ tool: button.dataset.tool });
for (const way of ["undo", "redo"]) $(`#${way}`).onclick = () => step(way);
on("tool image", abandon);
on("tool", showTool);
on("work", () => {
  for (const way of ["undo", "redo"]) $(`#${way}`).disabled = !store.work[way];
});
showTool();
