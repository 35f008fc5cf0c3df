// The buttons around the video, and the keys that do the same.

import { atCursor, clickAsNewObject, moveCursor } from "./clicks.js";
import { turn } from "./cloud.js";
import { byId, inputById } from "./dom.js";
import { isRunning, start } from "./job.js";
import { markHint, nextDoubt } from "./mark.js";
import { seek, togglePlay, waiting } from "./player.js";
import { gesture } from "./stage.js";
import {
  allFrames,
  changed,
  clock,
  frameAt,
  inTurn,
  page,
  post,
  secondsAt,
  select,
  shownScene,
  stretch,
  timestepAt,
} from "./store.js";
import { span } from "./timeline.js";

/** @import { Pair } from "./api.js" */
/** @import { Clip } from "./store.js" */

const STEPS = ["mark", "look", "ask"];
/** In a longer video, dragging the slider shows key frames, which decode at once. */
const SKIMMED_FRAMES = 750;
/** A stretch that must move to take a new end is then this long. */
const STRETCH_S = 8;

/**
 * @param {Clip} clip
 * @param {0 | 1} end
 * @returns {Promise<void>}
 */
function setEnd(clip, end) {
  const [first, last] = clip.state.stretch ?? [clip.frame, clip.frame];
  const other = frameAt(clip, secondsAt(clip, clip.frame) + (end ? -STRETCH_S : STRETCH_S));
  const frames = end
    ? [first < clip.frame ? first : other, clip.frame]
    : [clip.frame, last > clip.frame ? last : other];
  return inTurn(() => post(clip, "stretch", frames));
}

/**
 * @param {Clip} clip
 * @param {number} way
 * @param {boolean} bySecond
 * @returns {void}
 */
function step(clip, way, bySecond) {
  const far = frameAt(clip, secondsAt(clip, clip.frame) + way);
  seek(clip, bySecond && far !== clip.frame ? far : clip.frame + way);
}

/** @type {Record<string, (clip: Clip) => unknown>} */
const BUTTONS = {
  play: togglePlay,
  split: clickAsNewObject,
  previous: (clip) => step(clip, -1, false),
  next: (clip) => step(clip, 1, false),
  "set-start": (clip) => setEnd(clip, 0),
  "set-end": (clip) => setEnd(clip, 1),
  "tool-add": () => Object.assign(page, { isExcluding: false }),
  "tool-exclude": () => Object.assign(page, { isExcluding: true }),
  undo: (clip) => inTurn(() => post(clip, "undo")),
  redo: (clip) => inTurn(() => post(clip, "redo")),
  ...Object.fromEntries(
    STEPS.map((name) => [
      `step-${name}`,
      (/** @type {Clip} */ clip) => Object.assign(clip, { step: name }),
    ]),
  ),
};
for (const [id, act] of Object.entries(BUTTONS))
  byId(id).onclick = () => page.clip && act(page.clip);

const [slider, keys] = [inputById("seek"), /** @type {HTMLDialogElement} */ (byId("keys"))];
slider.oninput = () =>
  page.clip &&
  seek(page.clip, slider.valueAsNumber, page.clip.outline.times.length > SKIMMED_FRAMES);
slider.onchange = () => page.clip && seek(page.clip, slider.valueAsNumber);
byId("help").onclick = () => keys.showModal();
byId("close-keys").onclick = () => keys.close();
addEventListener("click", (event) => {
  // After a click with the pointer, Space plays and does not press that button again.
  if (event.detail && document.activeElement?.matches("button, [type=checkbox]"))
    /** @type {HTMLElement} */ (document.activeElement).blur();
  changed();
});

/** @type {Record<string, Pair>} */
const WAYS = { w: [0, -1], a: [-1, 0], s: [0, 1], d: [1, 0] };

/**
 * @param {Clip} clip
 * @param {KeyboardEvent} event
 * @returns {(() => unknown) | undefined}
 */
function actionOf(clip, { key: typed, shiftKey, ctrlKey, metaKey, altKey }) {
  const [key, isMarking] = [typed.toLowerCase(), clip.step === "mark"];
  if (ctrlKey || metaKey || altKey) {
    const name = { z: shiftKey ? "redo" : "undo", y: "redo" }[key];
    return name && isMarking && !altKey ? () => BUTTONS[name](clip) : undefined;
  }
  const way = WAYS[key];
  if (way)
    return () => (isMarking ? moveCursor(clip, way, shiftKey) : turn([way[0] / 10, way[1] / 10]));
  const object = clip.state.objects[Number(key) - 1];
  if (object && isMarking) return () => select(clip, object.name);
  /** @type {Record<string, () => unknown>} */
  const always = {
    " ": () => togglePlay(clip),
    arrowleft: () => step(clip, -1, shiftKey),
    arrowright: () => step(clip, 1, shiftKey),
    home: () => seek(clip, stretch(clip)[0]),
    end: () => seek(clip, stretch(clip)[1]),
    m: () => inputById("show-masks").click(),
    "?": () => keys.showModal(),
  };
  /** @type {Record<string, () => unknown>} */
  const marking = {
    i: () => setEnd(clip, 0),
    o: () => setEnd(clip, 1),
    n: () => select(clip, null),
    f: () => isRunning(clip) || start(clip, "follow"),
    g: () => nextDoubt(clip),
    enter: () => atCursor(clip, "add"),
    x: () => atCursor(clip, "exclude"),
    b: () => atCursor(clip, "corner"),
    escape: () => Object.assign(gesture, { cursor: null, box: null }),
  };
  return always[key] ?? (isMarking ? marking[key] : undefined);
}

addEventListener("keydown", (event) => {
  const target = /** @type {Element} */ (event.target);
  const isTyping = target.matches("textarea, select, input:not([type=range], [type=checkbox])");
  const isPressing =
    [" ", "Enter"].includes(event.key) && target.matches("button, summary, [type=checkbox]");
  const action = page.clip && !isTyping && !isPressing && !keys.open && actionOf(page.clip, event);
  if (!action) return;
  event.preventDefault();
  action();
  changed();
});

/**
 * @param {Clip} clip
 * @returns {[string, boolean]} The text, and whether it tells of work in progress.
 */
function hint(clip) {
  const [masks, model] = waiting();
  if (Math.max(masks, model) > 2500)
    return ["Loading the model. The first time, that downloads about 350 MB.", true];
  if (masks > 150) return ["Finding the mask…", true];
  if (clip.step === "mark") return [markHint(clip, page.isExcluding), false];
  const [first, last] = stretch(clip);
  if (!clip.scene) return ["", false];
  return [
    clip.frame < first || clip.frame > last
      ? "This frame lies outside the scene. Home goes to its start."
      : "Dots are tips, with their last second. A hollow one is estimated.",
    false,
  ];
}

/**
 * @param {Clip} clip
 * @returns {void}
 */
export function drawControls(clip) {
  const [isMarking, whole] = [clip.step === "mark", allFrames(clip)];
  for (const name of STEPS) byId(`step-${name}`).ariaPressed = `${clip.step === name}`;
  inputById("step-mark").disabled = !clip.outline.is_video;
  for (const id of ["tools", "stretch-buttons"]) byId(id).hidden = !isMarking;
  byId("tool-add").ariaPressed = `${!page.isExcluding}`;
  byId("tool-exclude").ariaPressed = `${page.isExcluding}`;
  byId("split").hidden = !isMarking || clip.lastAdded?.frame !== clip.frame;
  inputById("undo").disabled = !clip.state.can_step?.[0];
  inputById("redo").disabled = !clip.state.can_step?.[1];
  const [text, isBusy] = hint(clip);
  if (byId("hint").title !== text)
    Object.assign(byId("hint"), {
      textContent: text,
      title: text,
      className: isBusy ? "busy" : "",
    });
  byId("play").textContent = clip.isPlaying ? "Pause" : "Play";
  const scene = shownScene(clip);
  const isInScene = scene && scene.frames[0] <= clip.frame && clip.frame <= scene.frames[1];
  const timestep = isInScene ? ` · timestep ${timestepAt(scene, clip.frame)}` : "";
  byId("clock").textContent = `${clock(clip, clip.frame)} · frame ${clip.frame}${timestep}`;
  Object.assign(slider, { min: whole[0], max: whole[1], value: clip.frame });
  byId("stretch-band").hidden = `${stretch(clip)}` === `${whole}`;
  span(byId("stretch-band"), stretch(clip), whole);
  byId("cloud-view").hidden = clip.step !== "look" || !scene;
}
