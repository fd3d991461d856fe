// Before and after under a slider, with zoom and playback. Positions are in pixels of the full-size picture.

import { $, clamp } from "./dom.js";

const MOST_SCREEN_PIXELS = 30000;
const DRIFT_SECONDS = 0.04;
const [stage, frame, leader, follower] = ["stage", "frame", "video-after", "video-before"].map($);
let size = [1, 1];
let zoom = 1;

const fitScale = () => Math.min((stage.offsetWidth - 1) / size[0], (stage.offsetHeight - 1) / size[1]);

/** Screen pixels for each pixel of the picture. */
export const scale = () => fitScale() * zoom;

export function pointAt({ clientX, clientY }) {
  const box = frame.getBoundingClientRect();
  return [((clientX - box.left) / box.width) * size[0] - 0.5, ((clientY - box.top) / box.height) * size[1] - 0.5];
}

function middleOfStage() {
  const box = stage.getBoundingClientRect();
  return { clientX: box.left + stage.clientWidth / 2, clientY: box.top + stage.clientHeight / 2 };
}

export const middle = () => pointAt(middleOfStage());

function layOut() {
  [frame.style.width, frame.style.height] = size.map((side) => `${side * scale()}px`);
}

/** Zoom, and scroll `point` of the picture to `anchor` on the screen. */
function zoomTo(wanted, anchor = middleOfStage(), point = pointAt(anchor)) {
  zoom = clamp(wanted, 1, Math.max(Math.min(16, MOST_SCREEN_PIXELS / Math.max(...size)) / fitScale(), 1));
  layOut();
  const now = pointAt(anchor);
  stage.scrollBy((point[0] - now[0]) * scale(), (point[1] - now[1]) * scale());
}

export function splitAt(x) {
  $("split").value = (100 * (x + 0.5)) / size[0];
  showSplit();
}

function showSplit() {
  frame.style.setProperty("--split", `${$("split").value}%`);
}

export function zoomToBox([left, top, right, bottom]) {
  const wanted = Math.min(stage.offsetWidth / (right - left), stage.offsetHeight / (bottom - top)) / 2.4;
  zoomTo(wanted / fitScale(), middleOfStage(), [(left + right) / 2, (top + bottom) / 2]);
  splitAt((left + right) / 2);
}

function reveal(newSize) {
  size = newSize;
  frame.hidden = false;
  layOut();
  showSplit();
}

export async function showPhoto(job, signal) {
  const pictures = ["before", "after"].map((role) => {
    const old = $(`photo-${role}`);
    return Object.assign(old.cloneNode(), { src: job.previews[role] });
  });
  await Promise.all(pictures.map((picture) => picture.decode()));
  signal.throwIfAborted();
  for (const picture of pictures) $(picture.id).replaceWith(picture);
  reveal(job.size);
}

export async function showVideo(job, signal) {
  const load = (video, src) =>
    new Promise((resolve, reject) => {
      video.onloadeddata = resolve;
      video.onerror = () => reject(new Error("This browser can't play the preview. The downloads are unaffected."));
      video.src = src;
    });
  await Promise.all([load(follower, job.previews.before), load(leader, job.previews.after)]);
  signal.throwIfAborted();
  $("seek").max = leader.duration;
  reveal([leader.videoWidth, leader.videoHeight]);
  followLeader();
}

export function clear() {
  frame.hidden = true;
  zoom = 1;
  $("split").value = 50;
  for (const video of [leader, follower]) {
    video.removeAttribute("src");
    video.load();
  }
}

function followLeader() {
  $("play").textContent = leader.paused ? "Play" : "Pause";
  $("seek").value = leader.currentTime;
  $("time").textContent = `${leader.currentTime.toFixed(2)} s`;
  const ahead = follower.currentTime - leader.currentTime;
  if (leader.paused || Math.abs(ahead) > 8 * DRIFT_SECONDS) follower.currentTime = leader.currentTime;
  // Seeking stutters, so a small drift is closed by a change of pace.
  follower.playbackRate = Math.abs(ahead) < DRIFT_SECONDS / 2 ? 1 : ahead > 0 ? 0.85 : 1.15;
  if (leader.paused) follower.pause();
  else if (follower.paused) follower.play().catch(() => {});
}

for (const name of ["play", "pause", "timeupdate"]) leader.addEventListener(name, followLeader);
$("play").onclick = () => (leader.paused ? leader.play() : leader.pause());
$("seek").oninput = () => (leader.currentTime = $("seek").valueAsNumber);
$("split").oninput = showSplit;
$("zoom-in").onclick = () => zoomTo(zoom * 1.5);
$("zoom-out").onclick = () => zoomTo(zoom / 1.5);
$("zoom-fit").onclick = () => zoomTo(1);
stage.addEventListener(
  "wheel",
  (event) => {
    if (!event.ctrlKey || frame.hidden) return; // a pinch on a touchpad arrives as Ctrl and wheel too
    event.preventDefault();
    zoomTo(zoom * Math.exp(-clamp(event.deltaY, -30, 30) / 100), event);
  },
  { passive: false },
);
new ResizeObserver(layOut).observe(stage, { box: "border-box" });
