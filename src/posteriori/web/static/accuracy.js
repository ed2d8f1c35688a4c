// The panel of held-out accuracy, and the ways to improve it.

import { coalesced, complain, get, post } from "./api.js";
import { goTo } from "./camera.js";
import { $, classTable, element, fill, paragraph, percent } from "./dom.js";
import { on, set, store } from "./store.js";
import { openImage, refit } from "./work.js";

const KINDS = { quick: "Quick model", full: "Full model", opened: "Opened model" };
const PATIENCE = 500; // milliseconds for which the map goes first
let timer = null;
let places = { version: null, waiting: [] };

const outdated = () => store.model?.version !== store.accuracy?.version;

const measure = coalesced(async () => {
  if (outdated()) set({ accuracy: store.model && (await get("accuracy")) });
});

function measureSoon() {
  if (timer) return;
  timer = setTimeout(() => {
    timer = null;
    measure();
  }, PATIENCE);
}

function unknown({ kind, cautions }) {
  if (kind === "opened") return cautions.map((text) => paragraph("quiet", text));
  const more = store.work.by_image
    ? "Paint the same classes in another image: a whole image is held out at a time."
    : "Give each class a second stroke, well away from its first. Strokes that lie close count as one.";
  return [paragraph("caution", element("b", {}, "Too few labels to know. "), more)];
}

function measured({ figures, cautions, classes }) {
  if (!figures.accuracy)
    return [paragraph("caution", "Every held-out pixel is rejected. Lower the level under Decide.")];
  const { value, interval } = figures.accuracy;
  const range = interval && `95% interval: ${interval.map((each) => percent(each)).join(" to ")}`;
  const shares = (_, k) => [figures.recalls[k].value, figures.precisions[k].value];
  const unit = store.work.by_image ? "image" : "stroke";
  return [
    paragraph("headline", element("b", {}, percent(value)), element("span", { className: "quiet" }, range)),
    figures.rejected > 0 && paragraph("quiet", `That leaves out the ${percent(figures.rejected)} that are rejected.`),
    ...cautions.map((text) => paragraph("caution", text)),
    classTable(["Found", "Right"], classes, shares),
    paragraph(
      "note",
      `Each ${unit} is judged by a model that did not see it. Found is the share of a class's pixels that get it, ` +
        "and Right the share of those that get it which belong to it. Strokes keep to easy places, so expect less of the whole map.",
    ),
  ];
}

function show() {
  const { accuracy } = store;
  const empty = paragraph(
    "quiet",
    "Once two classes are painted, this shows how well the model does on labels that it has not seen.",
  );
  fill($("#figures"), accuracy ? (accuracy.figures ? measured : unknown)(accuracy) : empty);
  const suspect = (each) =>
    element(
      "button",
      { onclick: () => visit(each) },
      `Labelled ${each.labelled}, but ${percent(each.share)} looks like ${each.like}`,
    );
  const suspects = accuracy?.suspects ?? [];
  fill($("#suspects"), suspects.length && paragraph("quiet", "Suspect labels"), suspects.map(suspect));
}

function showModel() {
  const { model } = store;
  $("#improve").hidden = !model;
  $("#where").hidden = !model?.grids.confidence;
  $("#kind").hidden = !model;
  if (model)
    Object.assign(
      fill(
        $("#kind"),
        model.kinds.map((kind) => new Option(KINDS[kind], kind)),
      ),
      { value: model.kind, title: model.method ?? "" },
    );
}

async function visit({ image, box }) {
  if (image !== store.image.number) await openImage(image);
  goTo(box);
  set({ mark: box });
}

export async function whereNext() {
  if ($("#where").hidden || $("#where").disabled) return;
  $("#where").disabled = true;
  $("#reason").textContent = "Looking…";
  try {
    const { version } = store.model;
    if (places.version !== version || !places.waiting.length) {
      places = { version, waiting: await get(`images/${store.image.number}/places`) };
    }
    const place = places.waiting.shift();
    if (place) await visit(place);
    $("#reason").textContent = place?.reason ?? "The model is sure everywhere. Look for where it is wrong.";
  } catch (error) {
    $("#reason").textContent = "";
    complain(error);
  }
  $("#where").disabled = false;
}

$("#where").onclick = whereNext;
$("#kind").onchange = () => post("show", { kind: $("#kind").value }).then(refit, complain);
on("mark", () => {
  $("#reason").textContent = "";
});
on("model", showModel);
on("model", measureSoon);
on("busy", () => store.busy || measure());
on("accuracy", show);
on("model accuracy", () => {
  for (const id of ["#figures", "#errors"]) $(id).classList.toggle("stale", outdated());
});
show();
