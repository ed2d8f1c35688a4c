// Bayes' rule for one pixel, and its spectrum among the classes'.

import { coalesced, get } from "./api.js";
import { showTab } from "./display.js";
import { $, classTable, element, fill, paragraph, percent, svg } from "./dom.js";
import { on, store } from "./store.js";

const [WIDTH, HEIGHT, LEFT, BOTTOM] = [288, 170, 40, 18];
const HINT = "Choose Explain and click a pixel, to see how Bayes' rule gives it its class.";

function spectrum({ bands, values, spectra }) {
  const ranges = spectra.map(({ means, deviations }) =>
    [-1, 1].map((sign) => means.map((mean, j) => mean + sign * deviations[j])),
  );
  const every = [...ranges.flat(2), ...values].filter(Number.isFinite);
  const [low, high] = [Math.min, Math.max].map((pick) => every.reduce((a, b) => pick(a, b)));
  // A single band is drawn as a level line.
  const across = (j) => LEFT + ((WIDTH - LEFT - 4) * j) / Math.max(bands.length - 1, 1);
  const down = (value) => 6 + ((HEIGHT - BOTTOM - 6) * (high - value)) / (high - low || 1);
  const points = (series) =>
    (series.length > 1 ? series : [series[0], series[0]]).flatMap((value, j) =>
      value === null ? [] : `${across(j)},${down(value)}`,
    );
  const line = (series, stroke, width) =>
    svg("polyline", {
      points: points(series).join(" "),
      fill: "none",
      stroke,
      "stroke-width": width,
      "stroke-linejoin": "round",
    });
  const band = ([lows, highs], k) =>
    svg("polygon", {
      points: [...points(lows), ...points(highs).reverse()].join(" "),
      fill: spectra[k].colour,
      opacity: 0.18,
    });
  const text = (x, y, anchor, content) => svg("text", { x, y, "text-anchor": anchor }, String(content).slice(0, 22));
  return svg(
    "svg",
    { class: "spectrum", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "The pixel's spectrum" },
    ranges.map(band),
    spectra.map(({ means, colour }) => line(means, colour, 1.5)),
    line(values, "#1c2430", 2.2),
    [low, high].map((value) => text(LEFT - 5, down(value) + 3, "end", Number(value.toPrecision(3)))),
    text(LEFT, HEIGHT - 3, "start", bands[0]),
    bands.length > 1 && text(WIDTH - 2, HEIGHT - 3, "end", bands.at(-1)),
  );
}

function explained(found, [x, y]) {
  const { decision, classes } = found;
  const best = classes.reduce((a, b) => (b.final > a.final ? b : a));
  return [
    element(
      "section",
      {},
      element("h2", {}, `Column ${x}, row ${y}: ${decision}`),
      classTable(["Prior", "× Likelihood", "→ Posterior"], classes, (each) => [
        each.prior,
        each.likelihood,
        each.posterior,
      ]),
      best.final !== null && paragraph("", `With its neighbours, it is ${percent(best.final)} ${best.name}.`),
      paragraph(
        "note",
        "The prior is how common a class is, and the likelihood how well it explains this pixel beside the others. " +
          "Their product, scaled to sum to 100%, is the posterior: the chance of that class.",
      ),
    ),
    element(
      "section",
      {},
      element("h2", {}, "Spectrum"),
      spectrum(found),
      paragraph(
        "note",
        "The dark line is this pixel. The others are each class's mean, give or take its standard deviation.",
      ),
    ),
  ];
}

const show = coalesced(async () => {
  const { pixel, image } = store;
  if (!pixel) return fill($("#pixel"), paragraph("quiet", HINT));
  try {
    fill($("#pixel"), explained(await get(`images/${image.number}/pixel/${pixel.join("/")}`), pixel));
  } catch (error) {
    fill($("#pixel"), paragraph("quiet", error.message));
  }
});

on("pixel", () => store.pixel && showTab("pixel"));
on("pixel model", show);
show();
