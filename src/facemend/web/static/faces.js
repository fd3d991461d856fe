// The faces of a photo: their landmarks, which of them are chosen, and boxes around any that were missed.

import { $, element, shape } from "./dom.js";

let everyone = [];
let curves = [];
let named = [];
const skipped = new Set();

export const settings = () => ({
  faces: named,
  only: skipped.size ? everyone.map((face) => face.id).filter((id) => !skipped.has(id)) : null,
});

/** Boxes, from the widest down. */
export const boxes = () => everyone.map((face) => face.box).sort((a, b) => b[2] - b[0] - (a[2] - a[0]));

/** Ids are places from the left, so a choice means nothing once other faces may be found. */
export function chooseAll() {
  skipped.clear();
  draw();
}

export function forget() {
  [everyone, named] = [[], []];
  chooseAll();
}

export function add(region) {
  named = [...named, region];
  chooseAll();
}

export function setFound(job) {
  if (!skipped.size) [everyone, curves] = [job.faces, job.curves]; // a job reports only the faces that were chosen
  $("marks").setAttribute("viewBox", `-0.5 -0.5 ${job.size.join(" ")}`);
  draw();
}

/** Whether there was a face at this point. */
export function toggleAt([x, y]) {
  const face = everyone.find(({ box }) => box[0] <= x && x <= box[2] && box[1] <= y && y <= box[3]);
  if (face) toggle(face.id);
  return Boolean(face);
}

function toggle(id) {
  if (!skipped.delete(id)) skipped.add(id);
  draw();
}

export function outline([x, y, width, height]) {
  const box = shape("rect", { x, y, width, height });
  $("marks").append(box);
  return box;
}

function marksOf({ id, points, covered, box: [left, top, right, bottom] }) {
  const dots = (hidden) => points.map((point, index) => (covered[index] === hidden ? `M${point}h0` : "")).join("");
  const width = right - left;
  return shape(
    "g",
    { class: skipped.has(id) ? "skipped" : "" },
    shape("path", { d: curves.map((curve) => `M${curve.map((index) => points[index]).join("L")}`).join("") }),
    shape("path", { class: "dots", d: dots(false) }),
    shape("path", { class: "dots covered", d: dots(true) }),
    shape("rect", { x: left, y: top, width, height: bottom - top, rx: width / 20 }),
    shape("text", { x: left, y: top - width / 20, "font-size": width / 5 }, String(id)),
  );
}

function choiceOf({ id }) {
  const box = element("input", { type: "checkbox", id: `face-${id}` });
  box.checked = !skipped.has(id);
  box.onchange = () => {
    toggle(id);
    $("faces").dispatchEvent(new Event("choose"));
    $(box.id).focus();
  };
  return element("label", {}, box, ` Face ${id}`);
}

function draw() {
  $("marks").replaceChildren(...everyone.map(marksOf));
  $("faces").replaceChildren(...everyone.map(choiceOf));
  $("zoom-face").disabled = !everyone.length;
}
