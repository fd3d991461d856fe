// One file at a time: upload it, run jobs on it, show what they made, and delete what is no longer shown.

import * as api from "./api.js";
import { $, counted, element } from "./dom.js";
import * as faces from "./faces.js";
import * as mask from "./mask.js";
import * as tools from "./tools.js";
import * as viewer from "./viewer.js";

const VERBS = { restore: "Mending", track: "Tracking", deblur: "Deblurring" };
const RESULTS = { restore: "the mended video", track: "the overlay", deblur: "the deblurred video" };

let source = null;
let found = null; // the job that found the photo's mask, and the settings that it ran with
let shown = null; // the job on show: that one, its correction by brush, or a video's
let activity = new AbortController();
let nextFace = 0;

const say = (text) => ($("status").textContent = text);

/** Do `work` in place of whatever was under way. */
async function act(label, work) {
  activity.abort();
  const { signal } = (activity = new AbortController());
  say(label);
  $("error").hidden = true;
  $("progress").removeAttribute("value");
  $("working").hidden = false;
  try {
    await work(signal);
  } catch (error) {
    if (signal.aborted) return;
    say("");
    Object.assign($("error"), { textContent: error.message, hidden: false });
  }
  if (!signal.aborted) $("working").hidden = true;
}

function stop(message) {
  activity.abort();
  $("working").hidden = true;
  say(message);
}

/** Downloads are withdrawn as soon as they no longer match the settings and strokes on the page. */
function withdraw() {
  $("downloads").replaceChildren();
  $("notes").replaceChildren();
}

function offer(job, summary, labels) {
  const previous = shown;
  shown = job;
  if (previous !== job && previous !== found?.job) api.discard("jobs", previous);
  const link = ([role, label]) => element("a", { href: job.files[role].url, download: "" }, `Download ${label}`);
  $("downloads").replaceChildren(...Object.entries(labels).filter(([role]) => job.files[role]).map(link));
  $("notes").replaceChildren(...job.notes.map((note) => element("li", {}, note)));
  say(summary);
}

function photoSummary({ count, repainted }) {
  const share = repainted < 0.0001 ? "under 0.01" : (100 * repainted).toFixed(2);
  if (repainted) return `${counted(count, "face")}; ${share}% of the photo was repainted.`;
  if (count) return `${counted(count, "face")} and no cover, so nothing changed. Brush over any that was missed.`;
  return "No face was found or chosen, so nothing changed. With the Faces tool, drag a box around one.";
}

async function mendPhoto(signal) {
  const settings = { sensitivity: $("sensitivity").valueAsNumber, ...faces.settings() };
  const key = JSON.stringify(settings);
  if (found?.key !== key) {
    const job = await api.run(source, "restore", settings, signal);
    await mask.setFound(job, signal);
    if (found?.job !== shown) api.discard("jobs", found?.job);
    faces.setFound(job);
    found = { job, key };
  }
  const brush = { base: found.job.id, strokes: mask.strokes };
  const job = mask.strokes.length ? await api.run(source, "restore", { ...settings, brush }, signal) : found.job;
  await viewer.showPhoto(job, signal);
  const [widest] = faces.boxes();
  if (!shown && widest) viewer.splitAt((widest[0] + widest[2]) / 2);
  offer(job, photoSummary(job), { result: "the mended photo", mask: "the mask" });
}

async function runVideo(signal) {
  const kind = document.querySelector("[name=job]:checked").value;
  const settings = { sensitivity: $("sensitivity").valueAsNumber, only: $("largest").checked ? "largest" : null };
  const job = await api.run(source, kind, settings, signal, ({ state, done, total }) => {
    const label = { waiting: "Waiting to start", previewing: "Making a preview" }[state] ?? VERBS[kind];
    say(done ? `${label}: frame ${done}${total ? ` of ${Math.max(total, done)}` : ""}` : `${label}…`);
    if (total) $("progress").value = done / total;
  });
  const changed = { track: "", deblur: `; ${job.frames_changed} deblurred`, restore: `; ${job.frames_changed} mended` };
  const summary = `${counted(job.count, "face")} in ${counted(job.frames, "frame")}${changed[kind]}.`;
  offer(job, summary, { result: RESULTS[kind], table: "the table of landmarks" });
  await viewer.showVideo(job, signal);
  viewer.splitAt(kind === "track" ? -0.5 : viewer.middle()[0]); // half an overlay is no use
}

function runJob(signal) {
  withdraw();
  say(source.kind === "photo" ? "Mending…" : "Starting…");
  return source.kind === "photo" ? mendPhoto(signal) : runVideo(signal);
}

function runAgain() {
  if (source) act("", runJob);
}

function close() {
  api.discard("uploads", source);
  source = found = shown = null;
  document.body.dataset.kind = "none";
  $("name").textContent = "";
  $("error").hidden = true;
  viewer.clear();
  faces.forget();
  mask.undo(mask.strokes.length);
  tools.choose("compare");
  withdraw();
}

/** What is on show stays until the new file has been accepted. */
function open(name, send, then) {
  return act(`Opening ${name}…`, async (signal) => {
    const arrived = await send(signal);
    if (signal.aborted) return api.discard("uploads", arrived);
    close();
    source = arrived;
    document.body.dataset.kind = source.kind;
    $("name").textContent = source.name;
    $("run").textContent = source.kind === "photo" ? "Mend again" : "Run again";
    await runJob(signal);
    then?.();
  });
}

function openFiles([file, ...others]) {
  const note = element("li", {}, "Only the first file was opened. The command line takes many at once.");
  if (file) open(file.name, (signal) => api.upload(file, signal), () => others.length && $("notes").append(note));
}

function zoomToFace() {
  const boxes = faces.boxes();
  if (boxes.length) viewer.zoomToBox(boxes[nextFace++ % boxes.length]);
}

const openExample = (name) => open(name, () => api.example(name), zoomToFace);

for (const button of document.querySelectorAll("[data-example]")) {
  button.onclick = () => openExample(button.dataset.example);
}
$("open").onclick = () => $("file").click();
$("file").onchange = () => {
  openFiles($("file").files);
  $("file").value = ""; // so that the same file can be chosen again
};
addEventListener("paste", (event) => openFiles(event.clipboardData.files));
addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dropping");
});
addEventListener("dragleave", () => document.body.classList.remove("dropping"));
addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  openFiles(event.dataTransfer.files);
});

$("run").onclick = () => {
  tools.choose("compare");
  runAgain();
};
$("cancel").onclick = () => stop("Cancelled.");
$("delete").onclick = () => {
  stop("The upload and its results were deleted.");
  close();
};
$("zoom-face").onclick = zoomToFace;
$("sensitivity").oninput = () => ($("sensitivity-value").textContent = $("sensitivity").valueAsNumber.toFixed(2));
$("sensitivity").onchange = () => {
  faces.chooseAll();
  runAgain();
};
for (const input of [$("largest"), ...document.getElementsByName("job")]) input.onchange = runAgain;
for (const id of ["frame", "faces"]) $(id).addEventListener("choose", runAgain);
$("frame").addEventListener("paint", () => {
  stop("The mask has changed. Mend again to see the result.");
  withdraw();
});
addEventListener("pagehide", () => {
  stop("");
  close();
});

openExample("covered.png");
