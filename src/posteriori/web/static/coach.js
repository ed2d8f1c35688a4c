// One line on the stage that says what to do next, until there is no need.

import { $ } from "./dom.js";
import { on, store } from "./store.js";

const PRACTISED = 5; // strokes

function advice() {
  const { work, model, tool, key, clustering, fitting } = store;
  if (store.fault) return store.fault;
  if (clustering) return "Looking for clusters…";
  if (tool === "polygon")
    return "Click the corners, or drag. Enter or a double click closes the polygon, and Esc drops it.";
  if (model?.kind === "opened") return null;
  const { classes } = work;
  const painted = classes.filter((each) => each.shapes);
  const chosen = classes.find((each) => each.key === key);
  if (!classes.length)
    return "Paint a few examples, and the map follows. First name something that you see here, under Classes.";
  if (painted.length < 2) {
    if (!chosen.shapes)
      return `Drag over some ${chosen.name}. Scroll to zoom, and hold Space or the right button to move.`;
    return classes.length > 1
      ? "Now choose another class, and paint some of that."
      : "Now add a second class, and paint some of that.";
  }
  if (!model) return fitting ? "Fitting the model…" : "Two classes need strokes on pixels that have data.";
  if (painted.every((each) => /^cluster \d+$/.test(each.name))) {
    return "Rename each cluster for what it is. Two with the same name become one class.";
  }
  const strokes = painted.reduce((sum, each) => sum + each.shapes, 0);
  return strokes < PRACTISED
    ? "That is the map. Where it is wrong, paint the right class. M hides it and shows it again."
    : null;
}

on("work model tool key clustering fitting", () => {
  const text = store.work && advice();
  Object.assign($("#coach"), { hidden: !text, textContent: text });
});
