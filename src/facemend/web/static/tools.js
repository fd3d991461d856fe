// What the pointer and the keyboard do on the picture. The frame announces `paint` and `choose` when they change it.

import { $, clamp } from "./dom.js";
import * as faces from "./faces.js";
import * as mask from "./mask.js";
import * as viewer from "./viewer.js";

const KEYS = "Arrows move, Shift with arrows draws, [ and ] resize.";
const HINTS = {
  compare: "Drag across the picture to compare. Ctrl with the wheel zooms.",
  brush: `Paint over what should be filled in. ${KEYS}`,
  eraser: `Rub out what should stay as it is. ${KEYS}`,
  faces: "Click a face to leave it alone or take it back. Drag a box around one that was missed.",
};
const SHORTCUTS = { c: "compare", b: "brush", e: "eraser", f: "faces" };
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const LEAST_DRAG = 12;
const frame = $("frame");
let gesture = null;
let cursor = null;
let keyStroke = null;

const tool = () => document.body.dataset.tool;
const announce = (name) => frame.dispatchEvent(new Event(name));

export function choose(name) {
  document.body.dataset.tool = name;
  document.querySelector(`[name=tool][value=${name}]`).checked = true;
  $("tool-hint").textContent = HINTS[name];
  $("split").disabled = name !== "compare";
}

function beginStroke(point) {
  const extend = mask.begin(point, clamp($("size").value / viewer.scale(), 1, 4096), tool() === "eraser");
  announce("paint");
  return extend;
}

function beginBox(start) {
  let region = [...start, 0, 0];
  let drawn = null;
  return {
    move([x, y]) {
      region = [Math.min(x, start[0]), Math.min(y, start[1]), Math.abs(x - start[0]), Math.abs(y - start[1])];
      drawn?.remove();
      drawn = faces.outline(region);
    },
    end() {
      drawn?.remove();
      if (Math.min(region[2], region[3]) * viewer.scale() > LEAST_DRAG) faces.add(region.map(Math.round));
      else if (!faces.toggleAt(start)) return;
      announce("choose");
    },
  };
}

function moveCursor(point) {
  cursor = point;
  [$("pointer").style.left, $("pointer").style.top] = point.map((value) => `${(value + 0.5) * viewer.scale()}px`);
  $("pointer").hidden = false;
}

function showSize() {
  frame.style.setProperty("--size", `${$("size").value}px`);
}

function undo(count) {
  if (!mask.strokes.length) return;
  gesture = keyStroke = null;
  mask.undo(count);
  announce("paint");
}

frame.onpointerdown = (event) => {
  if (event.button || !event.isPrimary) return;
  const point = viewer.pointAt(event);
  frame.setPointerCapture(event.pointerId);
  if (tool() === "compare") (gesture = { move: ([x]) => viewer.splitAt(x) }).move(point);
  else gesture = tool() === "faces" ? beginBox(point) : { move: beginStroke(point) };
};
frame.onpointermove = (event) => {
  moveCursor(viewer.pointAt(event));
  gesture?.move(cursor);
};
frame.onlostpointercapture = () => {
  gesture?.end?.();
  gesture = null;
};
frame.onpointerleave = () => {
  $("pointer").hidden = true;
  cursor = null;
};
frame.onkeydown = (event) => {
  const arrow = ARROWS[event.key];
  if (!arrow || !["brush", "eraser"].includes(tool())) return;
  event.preventDefault();
  const from = cursor ?? viewer.middle();
  const step = Math.max($("size").value / 3, 2) / viewer.scale();
  keyStroke = event.shiftKey ? (keyStroke ?? beginStroke(from)) : null;
  moveCursor(from.map((value, axis) => value + arrow[axis] * step));
  keyStroke?.(cursor);
  $("pointer").scrollIntoView({ block: "nearest", inline: "nearest" });
};
frame.onkeyup = frame.onblur = (event) => {
  if (!event.shiftKey) keyStroke = null;
};

addEventListener("keydown", (event) => {
  if (document.body.dataset.kind !== "photo") return;
  if (event.key === "[" || event.key === "]") {
    $("size").stepUp(event.key === "]" ? 4 : -4);
    showSize();
  } else if (event.ctrlKey || event.metaKey) {
    if (event.key === "z") undo(1);
  } else if (event.key in SHORTCUTS && !event.altKey) choose(SHORTCUTS[event.key]);
});
for (const radio of document.getElementsByName("tool")) radio.onchange = () => choose(radio.value);
$("size").oninput = showSize;
$("undo").onclick = () => undo(1);
$("reset").onclick = () => undo(mask.strokes.length);
showSize();
choose("compare");
