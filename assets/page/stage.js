// Draws the frame with its masks, clicks, tips and answer.

import { byId, css, fitted, inputById } from "./dom.js";
import { secondsAt, shownScene, timestepAt } from "./store.js";

/** @import { Colour, Marks, Masks, Pair, Scene } from "./api.js" */
/** @import { Clip } from "./store.js" */
/** @typedef {(pixel: number[]) => Pair} Place From a pixel of the input to the canvas. */

export const stage = /** @type {HTMLCanvasElement} */ (byId("stage"));
export const ANSWER = /** @type {Colour} */ ([0, 255, 120]);
const TRAIL_S = 1;

/** What the pointer or the keyboard is in the middle of, in the input's pixels. */
export const gesture = {
  /** @type {?Pair} */ cursor: null,
  /** @type {?[Pair, Pair]} */ box: null,
};

/**
 * Where the picture lies on the canvas, and the canvas's pixels for each of the input's.
 * @param {Clip} clip
 * @returns {{left: number, top: number, scale: number}}
 */
export function layout({ outline: { size } }) {
  const scale = Math.min(stage.clientWidth / size.width, stage.clientHeight / size.height);
  return {
    left: (stage.clientWidth - scale * size.width) / 2,
    top: (stage.clientHeight - scale * size.height) / 2,
    scale,
  };
}

const tinted = { canvas: new OffscreenCanvas(1, 1), key: "", /** @type {?Masks} */ masks: null };

/**
 * Each object tinted and outlined.
 * @param {Masks} masks
 * @param {Colour[]} colours
 * @param {number[]} tints Each object's opacity out of 255; one with 0 is left out.
 * @returns {OffscreenCanvas}
 */
function tint(masks, colours, tints) {
  const key = JSON.stringify([colours, tints]);
  if (tinted.masks === masks && tinted.key === key) return tinted.canvas;
  Object.assign(tinted, { masks, key });
  const { width, height } = masks.size;
  const labels = new Uint16Array(width * height);
  let end = 0;
  for (const [label, length] of masks.runs) {
    labels.fill(label, end, end + length);
    end += length;
  }
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const packed = colours.map(([red, green, blue]) => red | (green << 8) | (blue << 16));
  const reach = Math.max(1, Math.round(width / 450));
  for (let y = 0, at = 0; y < height; y++) {
    for (let x = 0; x < width; x++, at++) {
      const label = labels[at];
      if (!label || !tints[label - 1]) continue;
      const isEdge =
        (x >= reach && labels[at - reach] !== label) ||
        (x + reach < width && labels[at + reach] !== label) ||
        (y >= reach && labels[at - reach * width] !== label) ||
        (y + reach < height && labels[at + reach * width] !== label);
      pixels[at] = packed[label - 1] | ((isEdge ? 240 : tints[label - 1]) << 24);
    }
  }
  Object.assign(tinted.canvas, { width, height }).getContext("2d")?.putImageData(image, 0, 0);
  return tinted.canvas;
}

/**
 * Strokes a path on a dark edge, so that it shows on any tissue.
 * @param {CanvasRenderingContext2D} context
 * @param {string} colour
 * @param {number} width
 * @param {() => void} path
 * @returns {void}
 */
function stroke(context, colour, width, path) {
  context.beginPath();
  path();
  Object.assign(context, {
    lineCap: "round",
    lineJoin: "round",
    strokeStyle: "#000b",
    lineWidth: width + 2,
  }).stroke();
  Object.assign(context, { strokeStyle: colour, lineWidth: width }).stroke();
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {Pair} at Its middle.
 * @param {string} colour
 * @returns {void}
 */
function tag(context, text, [x, y], colour) {
  Object.assign(context, {
    font: "600 12px system-ui",
    textAlign: "center",
    textBaseline: "middle",
  });
  const half = Math.min(context.measureText(text).width, stage.clientWidth - 24) / 2 + 6;
  const [across, down] = [
    Math.min(Math.max(x, half), stage.clientWidth - half),
    Math.min(Math.max(y, 10), stage.clientHeight - 10),
  ];
  context.beginPath();
  context.roundRect(across - half, down - 10, 2 * half, 20, 5);
  Object.assign(context, { fillStyle: "#000c" }).fill();
  Object.assign(context, { fillStyle: colour }).fillText(text, across, down + 1, 2 * half - 12);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Place} place
 * @param {number[]} corners
 * @param {string} colour
 * @returns {void}
 */
function outlineBox(context, place, corners, colour) {
  const [[left, top], [right, bottom]] = [place(corners), place(corners.slice(2))];
  stroke(context, colour, 1.5, () => context.rect(left, top, right - left, bottom - top));
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Place} place
 * @param {Clip} clip
 * @param {number} frame
 * @returns {void}
 */
function drawClicks(context, place, clip, frame) {
  for (const { name, colour, prompts } of clip.state.objects) {
    const { points = [], exclude = [], box } = prompts.find((it) => it.frame === frame) ?? {};
    const radius = name === clip.selected ? 7 : 4;
    if (box) outlineBox(context, place, box, css(colour));
    for (const point of [...points, ...exclude]) {
      const [x, y] = place(point);
      const isInside = points.includes(point);
      stroke(context, isInside ? "white" : css(colour), 2, () => context.arc(x, y, radius, 0, 7));
      Object.assign(context, { fillStyle: isInside ? css(colour) : "#300" }).fill();
      context.fillStyle = isInside ? "black" : "white";
      context.fillRect(x - radius / 2, y - 1, radius, 2);
      if (isInside) context.fillRect(x - 1, y - radius / 2, 2, radius);
    }
  }
  if (gesture.box) outlineBox(context, place, gesture.box.flat(), "white");
  if (gesture.cursor) {
    const [x, y] = place(gesture.cursor);
    stroke(context, "white", 1, () => {
      context.rect(x - 12, y, 24, 0);
      context.rect(x, y - 12, 0, 24);
    });
  }
}

/**
 * Each tip with its trail. One that is hidden, and so estimated, is hollow.
 * @param {CanvasRenderingContext2D} context
 * @param {Place} place
 * @param {Clip} clip
 * @param {Scene} scene
 * @param {number} frame
 * @returns {void}
 */
function drawTips(context, place, clip, scene, frame) {
  for (const { tips, colour } of scene.objects) {
    const tipAt = (/** @type {number} */ at) => tips?.[at - scene.frames[0]];
    const tip = tipAt(frame);
    if (!tip) continue;
    stroke(context, css(colour), 2, () => {
      for (
        let at = frame, past = tipAt(at);
        past && secondsAt(clip, frame) - secondsAt(clip, at) < TRAIL_S;
        past = tipAt(--at)
      ) {
        context.lineTo(...place([past[0], past[1]]));
      }
    });
    stroke(context, "white", 1.5, () => context.arc(...place([tip[0], tip[1]]), 5, 0, 7));
    if (!tip[2]) Object.assign(context, { fillStyle: css(colour) }).fill();
  }
}

/**
 * A point or an arrow holds for one timestep, and a range is shown while it lasts.
 * @param {CanvasRenderingContext2D} context
 * @param {Place} place
 * @param {Marks} marks
 * @param {number} timestep
 * @returns {void}
 */
function drawAnswer(context, place, marks, timestep) {
  const colour = css(ANSWER);
  if (timestep !== marks.timestep) return;
  if (marks.point) {
    const [x, y] = place(marks.point);
    stroke(context, colour, 3, () => context.arc(x, y, 14, 0, 7));
    stroke(context, colour, 3, () => context.arc(x, y, 1, 0, 7));
  }
  if (marks.arrow) {
    const [[x, y], [right, down, away]] = [place(marks.arrow[0]), marks.arrow[1]];
    const angle = Math.atan2(down, right);
    /** @type {(length: number, turn: number) => Pair} */
    const along = (length, turn) => [
      x + length * Math.cos(angle + turn),
      y + length * Math.sin(angle + turn),
    ];
    const head = along(80, 0);
    stroke(context, colour, 4, () => {
      context.arc(x, y, right || down ? 2 : 12, 0, 7);
      if (right || down)
        for (const at of [head, along(64, 0.18), head, along(64, -0.18)]) context.lineTo(...at);
    });
    if (away)
      tag(context, away > 0 ? "⊗ away" : "⊙ nearer", [x, y + (down > 0 ? -28 : 28)], colour);
  }
}

/**
 * @param {Clip} clip
 * @returns {void}
 */
export function drawStage(clip) {
  const context = fitted(stage);
  context.clearRect(0, 0, stage.clientWidth, stage.clientHeight);
  stage.style.cursor = clip.step === "mark" ? "crosshair" : "";
  if (!clip.shown) return;
  const { frame, picture } = clip.shown;
  const { left, top, scale } = layout(clip);
  const [width, height] = [clip.outline.size.width * scale, clip.outline.size.height * scale];
  /** @type {Place} */
  const place = ([x, y]) => [left + (x + 0.5) * scale, top + (y + 0.5) * scale];
  context.drawImage(picture, left, top, width, height);

  const scene = shownScene(clip);
  const marks = scene && clip.step === "ask" ? clip.answer?.marks : null;
  const objects = (scene ?? clip.state).objects;
  const masks = clip.masks;
  if (masks?.frame === frame && masks.ofScene === !!scene && inputById("show-masks").checked) {
    const tints = objects.map((it, index) => {
      if (marks?.objects.length && !marks.objects.includes(index)) return 0;
      return clip.step === "mark" && it.name === clip.selected ? 90 : 36;
    });
    context.drawImage(
      tint(
        masks,
        objects.map((it) => it.colour),
        tints,
      ),
      left,
      top,
      width,
      height,
    );
    for (const [label, x, y] of clip.isPlaying ? [] : masks.places) {
      if (!tints[label - 1]) continue;
      const { name, colour } = objects[label - 1];
      // Above its topmost click, so that it hides none.
      const clicks = scene
        ? []
        : clip.state.objects[label - 1].prompts
            .filter((it) => it.frame === frame)
            .flatMap((it) => it.points ?? []);
      const [across, down] = clicks.map(place).sort((a, b) => a[1] - b[1])[0] ?? [
        left + x * width,
        top + y * height,
      ];
      tag(
        context,
        name.length > 30 ? `${name.slice(0, 30)}…` : name,
        [across, down + (down < 40 ? 22 : -22)],
        css(colour),
      );
    }
  }
  if (scene) drawTips(context, place, clip, scene, frame);
  else if (clip.step === "mark") drawClicks(context, place, clip, frame);
  if (scene && marks && clip.answer) {
    const timestep = timestepAt(scene, frame);
    const isWithin = marks.ranges?.some(([first, last]) => first <= timestep && timestep <= last);
    if (isWithin)
      stroke(context, css(ANSWER), 4, () => context.rect(left + 3, top + 3, width - 6, height - 6));
    if (isWithin || timestep === marks.timestep) {
      const words = clip.answer.words;
      tag(
        context,
        words.length > 90 ? `${words.slice(0, 90)}…` : words,
        [left + width / 2, top + height - 22],
        css(ANSWER),
      );
    }
    drawAnswer(context, place, marks, timestep);
  }
}
