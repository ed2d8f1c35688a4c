// The controls for priors, rejection and the threshold, and the held-out errors that they cause.

import { coalesced } from "./api.js";
import { $, $$, element, fill, paragraph, percent, swatch } from "./dom.js";
import { on, store } from "./store.js";
import { step } from "./work.js";

const NO_MODEL =
  "Once two classes are painted, you can set priors, reject what is unsure, and see the errors that follow.";
const FIXED = "This model's rule is fixed: it holds a cap on its errors, or it gives no probabilities.";
let wanted = null; // what the sliders say, until the server has it
let priors = [];
let built = null;

const flush = coalesced(async () => {
  const changes = wanted;
  if (!changes) return;
  await step("controls", { controls: { ...store.work.controls, ...changes } });
  if (wanted === changes) wanted = null;
});

function change(changes) {
  wanted = { ...wanted, ...changes };
  flush();
}

function setSlider(input, value) {
  input.value = value;
  input.nextElementSibling.value = percent(value);
}

const showPriors = () => $$("#priors input").map((input, k) => setSlider(input, priors[k]));

// The other classes share what is left, in the proportions that they had.
function movePrior(moved, share) {
  const others = priors.reduce((sum, each, k) => (k === moved ? sum : sum + each), 0);
  const scaled = priors.map((each, k) => (k === moved ? share : (each * (1 - share)) / (others || 1)));
  priors = scaled.map((each) => Math.max(Number(each.toPrecision(3)), 1e-4));
  showPriors();
  const { classes, cutoff, threshold } = store.model;
  // Priors take the place of a threshold that training chose, so it is set as the user's own.
  const kept = cutoff && threshold && { threshold: [threshold.key, threshold.level] };
  change({ ...kept, priors: classes.map(({ key }, k) => [key, priors[k]]) });
}

function priorSlider({ name, colour }, k) {
  const input = element("input", { type: "range", min: 0.01, max: 0.99, step: 0.01 });
  input.oninput = () => movePrior(k, input.valueAsNumber);
  return element(
    "label",
    { className: "slider", title: name },
    element("span", {}, swatch(colour), name),
    input,
    element("output"),
  );
}

function showControls() {
  const { model } = store;
  $("#rule").hidden = !model || model.fixed;
  Object.assign($("#no-rule"), { hidden: !$("#rule").hidden, textContent: model ? FIXED : NO_MODEL });
  if (!model) return;
  const classes = JSON.stringify(model.classes.map(({ key, name, colour }) => [key, name, colour]));
  if (classes !== built) fill($("#priors"), model.classes.map(priorSlider));
  else if (wanted || store.fitting) return; // the sliders are ahead of this model
  built = classes;
  priors = model.classes.map((each) => each.prior);
  showPriors();
  setSlider($("#reject"), model.reject);
  $("#cutoff").hidden = !(model.cutoff && !model.threshold);
  $("#thresholding").hidden = !model.threshold;
  if (model.threshold) {
    $("#about-threshold").textContent = `Call a pixel ${model.threshold.name} where its posterior is high enough.`;
    setSlider($("#threshold"), model.threshold.level);
  }
}

function showErrors() {
  const figures = store.accuracy?.figures;
  const heading = element("h2", {}, "Held-out errors");
  if (!figures) return fill($("#errors"), heading, paragraph("quiet", "Not known yet. Accuracy says why."));
  const { accuracy, rejected, errors, rough } = figures;
  const entry = (name, share) => element("div", {}, element("dt", {}, name), element("dd", {}, percent(share, 1)));
  fill(
    $("#errors"),
    heading,
    element(
      "dl",
      {},
      entry("Wrong", accuracy && 1 - accuracy.value),
      entry("Rejected", rejected),
      errors && [entry(`Missed ${errors.positive}`, errors.miss_rate), entry("False alarms", errors.false_alarm_rate)],
    ),
    rough &&
      paragraph(
        "note",
        "These are rough, since the priors also act on a pixel's neighbours. Save measures them exactly.",
      ),
  );
}

$("#reject").oninput = ({ target }) => {
  setSlider(target, target.valueAsNumber);
  change({ reject: target.valueAsNumber });
};
$("#threshold").oninput = ({ target }) => {
  setSlider(target, target.valueAsNumber);
  change({ threshold: [store.model.threshold.key, target.valueAsNumber] });
};
$("#reset").onclick = () => change({ priors: [], reject: null, threshold: null });
on("model", showControls);
on("accuracy", showErrors);
showControls();
showErrors();
