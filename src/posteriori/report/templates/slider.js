const part = (id) => document.getElementById(id);
const whole = (number) => Math.round(number).toLocaleString("en");

// Sure models put many thresholds very near to zero or one.
function level(p) {
  if (p < 0.999 || p === 1) return String(Number(p.toPrecision(3)));
  return `1 − ${Number((1 - p).toPrecision(2))}`;
}

function showRate(id, rate, cases) {
  part(id).textContent = `${(100 * rate).toFixed(1)}%`;
  part(id).nextElementSibling.textContent = `${whole(rate * cases)} of ${whole(cases)}`;
}

function show() {
  const [threshold, alarms, detections] = data.points[part("slider").value];
  const assessed = threshold === null;
  part("level").textContent = assessed ? "at the operating point" : `from a posterior of ${level(threshold)}`;
  showRate("misses", 1 - detections, data.positives);
  showRate("alarms", alarms, data.negatives);
  part("reset").disabled = part("mark").hidden = assessed;

  // The ROC's axes run from -2% to 102%.
  const [left, bottom, width, height] = data.axes;
  part("mark").style.left = `${100 * (left + (width * (alarms + 0.02)) / 1.04)}%`;
  part("mark").style.bottom = `${100 * (bottom + (height * (detections + 0.02)) / 1.04)}%`;
}

part("slider").addEventListener("input", show);
part("reset").addEventListener("click", () => {
  part("slider").value = data.start;
  show();
});
part("threshold").hidden = false;
show();
