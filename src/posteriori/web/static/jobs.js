// Training the full model, and saving.

import { coalesced, complain, get, post } from "./api.js";
import { $, element, fill, paragraph } from "./dom.js";
import { on, set, store } from "./store.js";
import { inTurn, refit, send } from "./work.js";

const POLL = 300;
const ABOUT = {
  quick:
    "This trains the full model on your labels, with your priors and rule, and maps everything with it. You get the labels, the model, the map and a report.",
  opened:
    "This maps everything with the opened model under your priors and rule. You get that model, the map, and any labels.",
  none: "There is no model yet, so only labels can be saved.",
};
const running = () => store.job?.state === "running";

export const follow = coalesced(async () => {
  const wasRunning = running();
  try {
    set({ job: await get("job") });
  } catch (error) {
    set({ job: null });
    throw error;
  }
  if (running()) return void setTimeout(follow, POLL);
  if (!wasRunning) return;
  const { job } = store;
  await refit();
  if (job.kind === "save") showSaved(job);
  else if (job.state === "failed") complain(new Error(job.error));
});

async function start(path, body) {
  try {
    const answer = await inTurn(() => send(path, body));
    if (!answer.kind) return showSaved(answer);
    $("#saving").close();
    set({ job: { state: "running", doing: "Starting", ...answer } });
    follow();
  } catch (error) {
    $("#saving").close();
    complain(error);
  }
}

function openDialog(choosing) {
  for (const id of ["#choice", "#save-labels", "#save-all"]) $(id).hidden = !choosing;
  $("#saved").hidden = choosing;
  if (!$("#saving").open) $("#saving").showModal();
}

const unbroken = (word) => (word.trim() ? element("span", {}, word) : word);

function showSaved({ state = "done", error, warnings = [], missing, folder, files, commands, report }) {
  const place = element("code", {}, folder);
  if (state === "done") {
    fill(
      $("#saved"),
      element("h2", {}, "Saved"),
      paragraph("", place, ` has ${new Intl.ListFormat("en-GB").format(files)}.`),
      [missing, ...warnings].filter(Boolean).map((text) => paragraph("caution", text)),
      report && paragraph("", element("a", { href: report, target: "_blank", rel: "noreferrer" }, "Open the report")),
      commands && [
        paragraph("quiet", "These commands give the same, from the folder where you started the studio:"),
        element("pre", {}, commands.join("\n\n").split(/(\s+)/).map(unbroken)),
      ],
    );
  } else {
    const heading = element("h2", {}, state === "cancelled" ? "Saving was cancelled" : "Saving failed");
    fill(
      $("#saved"),
      heading,
      state === "failed" && paragraph("caution", error),
      paragraph("", "Your labels are kept, and whatever was finished is in ", place, "."),
    );
  }
  openDialog(false);
}

export function offerSaving() {
  const kind = store.model?.kind ?? "none";
  $("#about-saving").textContent = ABOUT[kind] ?? ABOUT.quick;
  $("#folder").textContent = store.work.folder;
  $("#save-all").disabled = !store.model || running();
  $("#save-labels").disabled = !store.work.images.some((image) => image.shapes);
  openDialog(true);
}

function showJob() {
  const { job, model } = store;
  $("#job").hidden = !running();
  $("#train").hidden = running();
  $("#train").disabled = !model?.kinds.includes("quick") || model.kinds.includes("full");
  if (!running()) return;
  $("#doing").textContent = `${job.doing}…`;
  if (job.total) Object.assign($("#job progress"), { max: job.total, value: job.done });
  else $("#job progress").removeAttribute("value");
}

$("#train").onclick = () => start("train");
$("#save").onclick = offerSaving;
$("#save-all").onclick = () => start("save", { labels_only: false });
$("#save-labels").onclick = () => start("save", { labels_only: true });
$("#cancel").onclick = () => post("cancel").catch(complain);
on("job model", showJob);
showJob();
