// Fetches the frames and their masks. The server decodes, so every format plays, and a frame here
// is the frame that a click is saved for.

import {
  allFrames,
  changed,
  frameAt,
  get,
  page,
  report,
  secondsAt,
  shownScene,
  stretch,
} from "./store.js";

/** @import { Clip } from "./store.js" */

/** A frame that has been still for this long is encoded, ready for a click. */
const SETTLED_MS = 250;

/**
 * Keeps one request in flight, for the latest thing that is wanted.
 * @param {(clip: Clip) => unknown[] | null} wanted
 * @param {(clip: Clip) => Promise<void>} load
 * @returns {{update: () => void, since: () => number}} `since` is how long it has been loading.
 */
export function loader(wanted, load) {
  /** @type {{clip?: Clip, key?: string, started: number}} */
  const last = { started: 0 };
  const update = () => {
    const clip = page.clip;
    const want = clip && wanted(clip);
    if (last.started || !clip || !want || (last.clip === clip && last.key === JSON.stringify(want)))
      return;
    Object.assign(last, { clip, key: JSON.stringify(want), started: performance.now() });
    load(clip)
      .catch(report)
      .finally(() => {
        last.started = 0;
        update();
        changed();
      });
  };
  return { update, since: () => (last.started ? performance.now() - last.started : 0) };
}

/**
 * What a frame's masks depend on; `null` if it has none.
 * @param {Clip} clip
 * @param {number} frame
 * @returns {unknown[] | null}
 */
function masksOf(clip, frame) {
  if (shownScene(clip)) return [frame, clip.sceneVersion];
  const { objects, followed } = clip.state;
  const isPrompted = objects.some((it) => it.prompts.some((prompt) => prompt.frame === frame));
  return followed || isPrompted
    ? [frame, followed?.version, objects.map((it) => [it.kind, it.prompts])]
    : null;
}

/**
 * @param {Clip} clip
 * @param {number} frame
 * @returns {Promise<Clip["masks"]>}
 */
async function fetchMasks(clip, frame) {
  const ofScene = !!shownScene(clip);
  if (!masksOf(clip, frame)) return null;
  return {
    ...(await (await get(clip, ofScene ? "scene/masks" : "masks", { frame })).json()),
    frame,
    ofScene,
  };
}

let isSkimming = false;

const pictures = loader(
  (clip) => [clip.frame, isSkimming],
  async (clip) => {
    // In motion a picture waits for its masks, or they would flicker.
    const waited =
      clip.isPlaying &&
      Promise.race([
        fetchMasks(clip, clip.frame).catch(() => null),
        new Promise((done) => setTimeout(done, 1000, null)),
      ]);
    const response = await get(clip, "picture", { frame: clip.frame, quick: isSkimming });
    const picture = await createImageBitmap(await response.blob());
    if (waited) clip.masks = await waited;
    clip.shown?.picture.close();
    clip.shown = { frame: Number(response.headers.get("lap4d-frame")), picture };
  },
);

const masks = loader(
  (clip) => (clip.shown && !clip.isPlaying ? (masksOf(clip, clip.shown.frame) ?? []) : null),
  async (clip) => {
    clip.masks = await fetchMasks(clip, clip.shown?.frame ?? 0);
  },
);

let movedAt = 0;

const encoder = loader(
  (clip) => {
    const isIdle =
      !clip.isPlaying &&
      clip.state.job?.status !== "running" &&
      performance.now() - movedAt >= SETTLED_MS;
    return clip.step === "mark" && isIdle ? [clip.frame] : null;
  },
  async (clip) => {
    await (await get(clip, "masks", { frame: clip.frame, prepare: true })).text();
  },
);

/** @returns {void} */
export function load() {
  for (const it of [pictures, masks, encoder]) it.update();
}

/**
 * How long the masks, and the model behind them, have been waited for, in milliseconds.
 * @returns {[number, number]}
 */
export function waiting() {
  return [masks.since(), encoder.since()];
}

/**
 * @param {Clip} clip
 * @param {number} frame
 * @param {boolean} [skims] Whether a nearby frame will do, as while dragging through an hour.
 * @returns {void}
 */
export function seek(clip, frame, skims = false) {
  const [first, last] = allFrames(clip);
  Object.assign(clip, {
    frame: Math.min(Math.max(Math.round(frame), first), last),
    isPlaying: false,
  });
  [isSkimming, movedAt] = [skims, performance.now()];
  setTimeout(changed, SETTLED_MS + 1);
  pictures.update();
  changed();
}

let plays = 0;

/**
 * Plays by the clock, and drops the frames that would come late. Within the stretch it loops.
 * @param {Clip} clip
 * @returns {void}
 */
export function togglePlay(clip) {
  if (clip.isPlaying) {
    seek(clip, clip.shown?.frame ?? clip.frame);
    return;
  }
  const [from, to] = stretch(clip);
  const [first, last] = from <= clip.frame && clip.frame <= to ? [from, to] : allFrames(clip);
  const own = ++plays;
  let origin = performance.now() / 1000 - secondsAt(clip, clip.frame);
  const tick = () => {
    if (!clip.isPlaying || page.clip !== clip || own !== plays) return;
    if (clip.frame >= last) origin = performance.now() / 1000 - secondsAt(clip, first);
    clip.frame = Math.min(frameAt(clip, performance.now() / 1000 - origin), last);
    pictures.update();
    requestAnimationFrame(tick);
  };
  clip.isPlaying = true;
  tick();
  changed();
}
