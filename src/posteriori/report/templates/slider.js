const part = (id) => document.getElementById(id);

function showRate(id, [rate, count]) {
  part(id).textContent = rate;
  part(id).nextElementSibling.textContent = count;
}

function show() {
  const place = Number(part("slider").value);
  const stop = data.stops[place];
  part("level").textContent = stop.level;
  showRate("misses", stop.misses);
  showRate("alarms", stop.alarms);
  part("reset").disabled = part("mark").hidden = place === data.start;

  // The ROC's axes run from -2% to 102%.
  const [left, bottom, width, height] = axes;
  const [alarms, detections] = stop.point;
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
