// Turns the pointer and the keyboard on the video into edits.

import { byId } from "./dom.js";
import { seek, togglePlay } from "./player.js";
import { gesture, layout, stage } from "./stage.js";
import { changed, edit, inTurn, page, post, select, selected } from "./store.js";

/** @import { Pair } from "./api.js" */
/** @import { Clip } from "./store.js" */

/** In the page's pixels: a press that moves less is a click, and one this near a point removes it. */
const SLACK = 8;

/**
 * @param {Clip} clip
 * @param {Pair} pixel
 * @returns {Pair}
 */
function inside({ outline: { size } }, [x, y]) {
  return [Math.min(Math.max(x, 0), size.width - 1), Math.min(Math.max(y, 0), size.height - 1)];
}

/**
 * The input's pixel under the pointer. (0, 0) is the centre of the top left one.
 * @param {Clip} clip
 * @param {PointerEvent} event
 * @returns {Pair}
 */
function pixelAt(clip, event) {
  const [{ left, top, scale }, bounds] = [layout(clip), stage.getBoundingClientRect()];
  return [
    Math.floor((event.clientX - bounds.left - left) / scale),
    Math.floor((event.clientY - bounds.top - top) / scale),
  ];
}

/**
 * @param {Clip} clip
 * @param {Pair} a
 * @param {Pair} b
 * @returns {boolean}
 */
function areNear(clip, a, b) {
  return Math.hypot(a[0] - b[0], a[1] - b[1]) * layout(clip).scale < SLACK;
}

/**
 * Edits the frame that the user sees. A new object's name is then ready to be typed.
 * @param {Clip} clip
 * @param {Record<string, unknown>} change
 * @returns {Promise<void>}
 */
async function editFrame(clip, change) {
  const [frame, isNew] = [clip.shown?.frame ?? clip.frame, !clip.selected];
  seek(clip, frame);
  const before = clip.state.objects;
  await edit(clip, { ...change, frame });
  const hasAdded =
    !isNew &&
    change.exclude === false &&
    JSON.stringify(before) !== JSON.stringify(clip.state.objects);
  if (hasAdded) clip.lastAdded = { frame, point: /** @type {Pair} */ (change.point) };
  if (!isNew || !clip.selected) return;
  page.render();
  const name = document.querySelector(".fields input");
  if (name instanceof HTMLInputElement) name.select();
}

/**
 * @param {Clip} clip
 * @param {Pair} point
 * @param {boolean} exclude
 * @returns {void}
 */
function click(clip, point, exclude) {
  const prompt = selected(clip)?.prompts.find((it) => it.frame === clip.shown?.frame);
  const hit = [...(prompt?.points ?? []), ...(prompt?.exclude ?? [])].find((it) =>
    areNear(clip, it, point),
  );
  editFrame(clip, hit ? { edit: "unclick", point: hit } : { edit: "click", point, exclude });
}

/**
 * @param {Clip} clip
 * @param {[Pair, Pair]} ends
 * @returns {void}
 */
function drawBox(clip, ends) {
  const [a, b] = ends.map((end) => inside(clip, end));
  editFrame(clip, {
    edit: "box",
    corners: [
      Math.min(a[0], b[0]),
      Math.min(a[1], b[1]),
      Math.max(a[0], b[0]),
      Math.max(a[1], b[1]),
    ],
  });
}

/** @type {?Pair} */
let pressed = null;

stage.oncontextmenu = (event) => event.preventDefault();
stage.onpointerdown = (event) => {
  const clip = page.clip;
  if (clip?.step !== "mark" || !clip.shown) return;
  if (clip.isPlaying) togglePlay(clip);
  pressed = pixelAt(clip, event);
  gesture.cursor = null;
  stage.setPointerCapture(event.pointerId);
};
stage.onpointermove = (event) => {
  if (!pressed || !page.clip) return;
  const here = pixelAt(page.clip, event);
  gesture.box = areNear(page.clip, pressed, here) ? null : [pressed, here];
  changed();
};
stage.onpointerup = (event) => {
  const clip = page.clip;
  if (clip && gesture.box) drawBox(clip, gesture.box);
  else if (clip && pressed && `${inside(clip, pressed)}` === `${pressed}`) {
    click(clip, pressed, page.isExcluding || event.button === 2 || event.shiftKey || event.altKey);
  }
  [pressed, gesture.box] = [null, null];
  changed();
};

/**
 * @param {Clip} clip
 * @param {Pair} way
 * @param {boolean} isFine
 * @returns {void}
 */
export function moveCursor(clip, [right, down], isFine) {
  const { width, height } = clip.outline.size;
  const [[x, y], step] = [
    gesture.cursor ?? [width >> 1, height >> 1],
    Math.ceil(width / (isFine ? 400 : 40)),
  ];
  gesture.cursor = inside(clip, [x + right * step, y + down * step]);
  if (gesture.box) gesture.box[1] = gesture.cursor;
  byId("stage").focus();
}

/**
 * @param {Clip} clip
 * @param {"add" | "exclude" | "corner"} action
 * @returns {void}
 */
export function atCursor(clip, action) {
  const { cursor, box } = gesture;
  if (!cursor) moveCursor(clip, [0, 0], false);
  else if (action !== "corner") click(clip, cursor, action === "exclude" || page.isExcluding);
  else if (box) drawBox(clip, box);
  gesture.box = cursor && action === "corner" && !box ? [cursor, cursor] : null;
}

/**
 * Takes the last click back, and starts a new object with it.
 * @param {Clip} clip
 * @returns {Promise<void>}
 */
export async function clickAsNewObject(clip) {
  const point = clip.lastAdded?.point;
  await inTurn(() => post(clip, "undo"));
  await select(clip, null);
  await editFrame(clip, { edit: "click", point, exclude: false });
}
