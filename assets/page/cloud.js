// The 3D cloud. It is drawn without a GPU, so that it also works on a remote desktop.

import { byId, fitted, inputById } from "./dom.js";
import { loader } from "./player.js";
import { changed, get, timestepAt } from "./store.js";

/** @import { Pair, Scene } from "./api.js" */

const canvas = /** @type {HTMLCanvasElement} */ (byId("cloud"));
const START = { yaw: 0.5, pitch: 0.15, zoom: 1 };
/** The eye circles the scene's middle, at depth 1, from this far. */
const DISTANCE = 2;

const eye = { ...START };
/** 16 bytes a point: x, y, z, red, green, blue, and its object's id plus 1. */
let points = new ArrayBuffer(0);
let drawn = { points, key: "" };

const clouds = loader(
  ({ scene, step, shown, sceneVersion }) =>
    scene && shown && step === "look" ? [sceneVersion, timestepAt(scene, shown.frame)] : null,
  async (clip) => {
    points = await (
      await get(clip, "scene/cloud", { frame: clip.shown?.frame ?? 0 })
    ).arrayBuffer();
  },
);

/**
 * @param {Pair} way In radians.
 * @returns {void}
 */
export function turn([right, down]) {
  eye.yaw -= right;
  eye.pitch = Math.min(Math.max(eye.pitch + down, -1.5), 1.5);
  changed();
}

canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
canvas.onpointermove = (event) =>
  canvas.hasPointerCapture(event.pointerId) && turn([event.movementX / 150, event.movementY / 150]);
canvas.onwheel = (event) => {
  event.preventDefault();
  eye.zoom = Math.min(Math.max(eye.zoom * Math.exp(-event.deltaY / 600), 0.3), 5);
  changed();
};
canvas.ondblclick = () => {
  Object.assign(eye, START);
  changed();
};

/**
 * @param {Scene} scene
 * @returns {void}
 */
export function drawCloud(scene) {
  clouds.update();
  const context = fitted(canvas, 1);
  const [{ width, height }, byObject] = [canvas, inputById("by-object").checked];
  const key = JSON.stringify([eye, width, height, byObject]);
  if (drawn.points === points && drawn.key === key) return;
  drawn = { points, key };

  const [image, depths] = [
    new ImageData(width, height),
    new Float32Array(width * height).fill(Infinity),
  ];
  const [pixels, places, words] = [
    new Uint32Array(image.data.buffer),
    new Float32Array(points),
    new Uint32Array(points),
  ];
  const palette = [[110, 110, 110], ...scene.objects.map((it) => it.colour)].map(
    ([red, green, blue]) => red | (green << 8) | (blue << 16),
  );
  const [[sinYaw, cosYaw], [sinPitch, cosPitch]] = [eye.yaw, eye.pitch].map((it) => [
    Math.sin(it),
    Math.cos(it),
  ]);
  const focal = 1.05 * Math.min(width, height) * eye.zoom;
  // Points grow with their distance from the scope, as the pixels that they stand for do.
  const spacing = (2.4 * focal) / Math.sqrt(places.length / 4 + 1);
  for (let at = 0; at < places.length; at += 4) {
    const [across, behind] = [places[at], places[at + 2] - 1];
    const [x, turned] = [cosYaw * across + sinYaw * behind, cosYaw * behind - sinYaw * across];
    const y = cosPitch * places[at + 1] - sinPitch * turned;
    const z = sinPitch * places[at + 1] + cosPitch * turned + DISTANCE;
    if (!(z > 0.1)) continue;
    const side = Math.min(Math.ceil((spacing * Math.abs(places[at + 2])) / z), 12);
    const left = Math.round(width / 2 + (focal * x) / z - side / 2);
    const top = Math.round(height / 2 + (focal * y) / z - side / 2);
    const colour = (byObject ? palette[words[at + 3] >>> 24] : words[at + 3]) | (255 << 24);
    for (let row = Math.max(top, 0); row < Math.min(top + side, height); row++) {
      for (
        let pixel = row * width + Math.max(left, 0);
        pixel < row * width + Math.min(left + side, width);
        pixel++
      ) {
        if (z >= depths[pixel]) continue;
        depths[pixel] = z;
        pixels[pixel] = colour;
      }
    }
  }
  context.putImageData(image, 0, 0);
}
