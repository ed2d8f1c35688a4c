// The keys, and the help that lists them.

import { whereNext } from "./accuracy.js";
import { fit, zoom } from "./camera.js";
import { choose } from "./classes.js";
import { toggleLayer } from "./display.js";
import { $, element, fill } from "./dom.js";
import { offerSaving } from "./jobs.js";
import { redrawMarks } from "./marks.js";
import { set, store } from "./store.js";
import { abandon, dropCorner, finish, holdSpace } from "./tools.js";
import { step, turn } from "./work.js";

const LISTED = {
  "B, P, E": "Brush, polygon, eraser",
  "1 to 9": "Choose a class",
  "[ and ]": "Brush size",
  N: "New class",
  "Ctrl+Z": "Undo; with Shift, redo",
  I: "Explain a pixel",
  "H, Space": "Move the image",
  "+, −, F": "Zoom; whole image",
  M: "Hide or show the map",
  L: "Hide or show the labels",
  W: "Where next?",
  "←, →": "Previous or next image",
};
const tool = (name) => () => set({ tool: name });
const help = () => $("#about").showModal();

function resize(by) {
  $("#size").value = $("#size").valueAsNumber + by;
  redrawMarks();
}

const PLAIN = {
  b: tool("brush"),
  p: tool("polygon"),
  e: tool("eraser"),
  i: tool("inspect"),
  h: tool("pan"),
  "[": () => resize(-2),
  "]": () => resize(2),
  "+": () => zoom(1.6),
  "=": () => zoom(1.6),
  "-": () => zoom(1 / 1.6),
  f: fit,
  m: toggleLayer,
  l: () => $("#labels").click(),
  w: whereNext,
  n: () => $("#new-class").focus(),
  "?": help,
  escape: abandon,
  backspace: dropCorner,
};
// A control that has the focus may need these itself.
const UNFOCUSED = { enter: finish, arrowleft: () => turn(-1), arrowright: () => turn(1) };
const WITH_CONTROL = {
  z: (event) => (event.shiftKey ? step("redo") : dropCorner() || step("undo")),
  y: () => step("redo"),
  s: offerSaving,
};

function actionOf(event) {
  const [key, focus] = [event.key.toLowerCase(), event.target];
  if ((event.ctrlKey || event.metaKey) && !event.altKey) return WITH_CONTROL[key];
  const own = /^[1-9]$/.test(key) && store.work.classes[key - 1];
  if (own) return () => choose(own.key);
  if (key === " ") return (focus === document.body || $("canvas:hover")) && (() => holdSpace(true));
  const free = focus === document.body || (key !== "enter" && focus.matches("button"));
  return PLAIN[key] ?? (free && UNFOCUSED[key]);
}

addEventListener("keydown", (event) => {
  const typing = event.target.matches("input:not([type]), input[type=number]");
  if (typing && event.key === "Escape") event.target.blur();
  const action = store.image && !typing && !$("dialog[open]") && actionOf(event);
  if (!action) return;
  event.preventDefault();
  action(event);
});
addEventListener("keyup", (event) => event.key === " " && holdSpace(false));
addEventListener("blur", () => holdSpace(false));

$("#help").onclick = help;
fill(
  $("#keys"),
  Object.entries(LISTED).flatMap(([keys, what]) => [element("dt", {}, keys), element("dd", {}, what)]),
);
