// The found mask with the user's strokes on it. This is only a picture of them: the server draws them at full size.

import { $ } from "./dom.js";

const COLOUR = "#ff00a0";
const canvas = $("mask");
const pen = canvas.getContext("2d");
let found = null;
let size = [1, 1];

export const strokes = [];

export async function setFound(job, signal) {
  const image = Object.assign(new Image(), { src: job.previews.mask });
  await image.decode();
  signal.throwIfAborted();
  [found, size] = [image, job.size];
  [canvas.width, canvas.height] = [image.width, image.height];
  redraw();
}

function draw({ points, width, erase }) {
  pen.save();
  pen.scale(canvas.width / size[0], canvas.height / size[1]);
  pen.translate(0.5, 0.5);
  pen.globalCompositeOperation = erase ? "destination-out" : "source-over";
  Object.assign(pen, { strokeStyle: COLOUR, lineWidth: width, lineCap: "round", lineJoin: "round" });
  pen.beginPath();
  pen.moveTo(points[0][0] + 0.01, points[0][1]); // a line of no length isn't drawn
  for (const point of points) pen.lineTo(...point);
  pen.stroke();
  pen.restore();
}

function redraw() {
  pen.clearRect(0, 0, canvas.width, canvas.height);
  if (found) pen.drawImage(found, 0, 0);
  strokes.forEach(draw);
  $("undo").disabled = $("reset").disabled = !strokes.length;
}

/** Start a stroke, and return the function that extends it. */
export function begin(start, width, erase) {
  const rounded = (point) => point.map((value) => Math.round(value * 10) / 10);
  const stroke = { points: [rounded(start)], width, erase };
  strokes.push(stroke);
  redraw();
  return (point) => {
    stroke.points.push(rounded(point));
    draw({ ...stroke, points: stroke.points.slice(-2) });
  };
}

export function undo(count = 1) {
  strokes.splice(-count);
  redraw();
}
