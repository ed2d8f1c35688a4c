// What is on the stage: which image, which bands and which layer.

import { fit, measure } from "./camera.js";
import { $, $$, element, fill, swatch } from "./dom.js";
import { on, set, store } from "./store.js";
import { openImage, turn } from "./work.js";

let hiddenLayer = "map";

export function toggleLayer() {
  if (store.layer !== "image") hiddenLayer = store.layer;
  set({ layer: store.layer === "image" ? hiddenLayer : "image" });
}

function showImages() {
  const { images } = store.work;
  const single = images.length === 1;
  for (const id of ["#previous", "#image", "#next"]) $(id).hidden = single;
  $("#name").textContent = single ? images[0].name : `${store.image.number + 1} of ${images.length}`;
  const option = ({ name, shapes }, k) => new Option(shapes ? `${name} ✓` : name, k);
  fill($("#image"), images.map(option)).value = store.image.number;
  document.title = `${store.image.name} – Posteriori studio`;
}

function showBands() {
  $("#bands").hidden = store.image.bands.length === 1;
  $$("#bands select").forEach((select, channel) => {
    fill(
      select,
      store.image.bands.map((name, k) => new Option(name, k)),
    ).value = store.bands[channel];
    select.onchange = () => set({ bands: store.bands.with(channel, Number(select.value)) });
  });
}

function legend({ classes, colours, decisions, reject, novel }) {
  if (store.layer === "confidence")
    return [{ colour: colours.unsure, name: "Unsure. Where it is clear, the model is sure." }];
  if (store.layer === "novelty")
    return [{ colour: colours.novel, name: "Unlike the labels. It may need a stroke, or a new class." }];
  if (store.layer === "image") return [];
  const listed = ({ key, name }) => store.work.classes.some((each) => each.key === key && each.name === name);
  return [
    ...classes.filter((each) => !listed(each)),
    ...decisions,
    reject && { colour: colours.rejected, name: "Rejected" },
    novel && { colour: colours.novel, name: "Unlike any class" },
  ];
}

function showLayers() {
  for (const radio of $$("#layers input")) {
    radio.checked = radio.value === store.layer;
    radio.disabled = !["image", "map"].includes(radio.value) && !store.model?.grids[radio.value];
  }
  const entries = store.model ? legend(store.model).filter(Boolean) : [];
  fill(
    $("#legend"),
    entries.map(({ colour, name }) => element("li", {}, swatch(colour), name)),
  );
}

export function showTab(id) {
  for (const tab of $$("[role=tab]")) {
    const own = tab.getAttribute("aria-controls");
    tab.ariaSelected = own === id;
    $(`#${own}`).hidden = own !== id;
  }
}

for (const tab of $$("[role=tab]")) tab.onclick = () => showTab(tab.getAttribute("aria-controls"));
$("#layers").onchange = (event) => set({ layer: event.target.value });
$("#image").onchange = (event) => openImage(Number(event.target.value));
$("#previous").onclick = () => turn(-1);
$("#next").onclick = () => turn(1);
on("work", showImages);
on("model layer", showLayers);
on("image", () => {
  showBands();
  measure();
  fit();
});
