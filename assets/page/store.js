// What the page shows, and the calls that change it. The server's files are the truth.

import { request } from "./api.js";
import { byId } from "./dom.js";

/** @import { Answer, List, Marked, Masks, Outline, Pair, Scene, State } from "./api.js" */

/**
 * One open video or scene.
 * @typedef {object} Clip
 * @property {string} name
 * @property {Outline} outline
 * @property {State} state
 * @property {?Scene} scene
 * @property {string} sceneVersion
 * @property {Answer[]} answers
 * @property {?Answer} answer The one that is drawn.
 * @property {string} step
 * @property {number} frame The one that is wanted.
 * @property {?{frame: number, picture: ImageBitmap}} shown
 * @property {?(Masks & {frame: number, ofScene: boolean})} masks
 * @property {?string} selected With none, a click starts a new object.
 * @property {boolean} isPlaying
 * @property {Set<string>} busy What is being waited for.
 * @property {string} labelsNote
 * @property {?{frame: number, point: Pair}} lastAdded The last change, if it added to an object.
 */

export const page = {
  /** @type {?List} */ list: null,
  /** @type {?Clip} */ clip: null,
  isExcluding: false,
  render: () => {},
};

let isScheduled = false;

/** @returns {void} */
export function changed() {
  if (isScheduled) return;
  isScheduled = true;
  requestAnimationFrame(() => {
    isScheduled = false;
    page.render();
  });
}

/**
 * @param {unknown} error `null` takes the notice away.
 * @returns {void}
 */
export function report(error) {
  byId("notice").hidden = !error;
  byId("notice-text").textContent = error instanceof Error ? error.message : "";
}

/**
 * @param {Clip} clip
 * @param {string} route
 * @param {Record<string, string | number | boolean>} [query]
 * @returns {Promise<Response>}
 */
export function get(clip, route, query = {}) {
  return request(route, { clip: clip.name, ...query });
}

/**
 * Shows `label` while `work` runs, and reports its failure.
 * @template T
 * @param {Clip} clip
 * @param {string} label
 * @param {() => Promise<T>} work
 * @returns {Promise<T | undefined>}
 */
export async function during(clip, label, work) {
  clip.busy.add(label);
  changed();
  try {
    return await work();
  } catch (error) {
    report(error);
  } finally {
    clip.busy.delete(label);
    changed();
  }
}

/** Counts the changes, so that a state from before one is dropped. */
let changes = 0;

/**
 * @param {Clip} clip
 * @param {string} route
 * @param {unknown} [body]
 * @returns {Promise<any>}
 */
export async function post(clip, route, body = null) {
  report(null);
  clip.lastAdded = null;
  changes += 1;
  const reply = await (await request(route, { clip: clip.name, frame: clip.frame }, body)).json();
  changes += 1;
  adopt(clip, reply.state);
  return reply.result;
}

let queue = Promise.resolve();

/**
 * Runs changes in the order in which they were made, each after the reply to the one before.
 * @param {() => Promise<unknown>} work
 * @returns {Promise<void>}
 */
export function inTurn(work) {
  queue = queue.then(work).then(changed, report);
  return queue;
}

/**
 * Edits the object that is selected when the edit's turn comes.
 * @param {Clip} clip
 * @param {Record<string, unknown>} change
 * @returns {Promise<void>}
 */
export function edit(clip, change) {
  return inTurn(async () => {
    clip.selected = await post(clip, "edit", { object: clip.selected, ...change });
  });
}

/**
 * @param {Clip} clip
 * @param {?string} name
 * @returns {Promise<void>}
 */
export function select(clip, name) {
  const index = clip.state.objects.findIndex((it) => it.name === name);
  return inTurn(async () => {
    clip.selected = clip.state.objects[index]?.name ?? null;
    page.isExcluding = false;
  });
}

/**
 * @param {Clip} clip
 * @returns {Promise<void>}
 */
export async function refresh(clip) {
  const before = changes;
  const state = await (await get(clip, "state")).json();
  if (before === changes) adopt(clip, state);
}

/**
 * @param {Clip} clip
 * @param {State} state
 * @returns {void}
 */
export function adopt(clip, state) {
  const old = clip.state.objects;
  clip.state = state;
  if (clip.selected === null ? !old.length : !selected(clip)) {
    const index = old.findIndex((it) => it.name === clip.selected);
    clip.selected = (state.objects[index] ?? state.objects[0])?.name ?? null;
  }
  const version = state.scene?.version ?? "";
  if (version !== clip.sceneVersion) {
    Object.assign(clip, { sceneVersion: version, scene: null, answers: [], answer: null });
    if (version) {
      during(clip, "scene", async () => {
        const scene = await (await get(clip, "scene")).json();
        if (clip.sceneVersion === version) clip.scene = scene;
      });
    }
  }
  if (clip.scene && state.answers !== clip.answers.length && !clip.busy.has("question"))
    loadAnswers(clip).catch(report);
  changed();
}

/**
 * @param {Clip} clip
 * @returns {Promise<void>}
 */
export async function loadAnswers(clip) {
  clip.answers = await (await get(clip, "scene/answers")).json();
  clip.answer = clip.answers.at(-1) ?? null;
  changed();
}

/**
 * @param {Clip} clip
 * @returns {Marked | undefined}
 */
export function selected(clip) {
  return clip.state.objects.find((it) => it.name === clip.selected);
}

/**
 * The scene, if the step that is open shows it.
 * @param {Clip} clip
 * @returns {?Scene}
 */
export function shownScene(clip) {
  return clip.step === "mark" ? null : clip.scene;
}

/**
 * @param {Clip} clip
 * @returns {Pair}
 */
export function allFrames({ outline }) {
  return [outline.first, outline.first + outline.times.length - 1];
}

/**
 * The frames that the step works on.
 * @param {Clip} clip
 * @returns {Pair}
 */
export function stretch(clip) {
  return shownScene(clip)?.frames ?? clip.state.stretch ?? allFrames(clip);
}

/**
 * @param {Clip} clip
 * @param {number} frame
 * @returns {number}
 */
export function secondsAt({ outline }, frame) {
  return outline.times[frame - outline.first] ?? 0;
}

/**
 * The last frame that has begun by then.
 * @param {Clip} clip
 * @param {number} seconds
 * @returns {number}
 */
export function frameAt({ outline }, seconds) {
  return (
    outline.first +
    Math.max(
      0,
      outline.times.findLastIndex((time) => time <= seconds + 1e-6),
    )
  );
}

/**
 * @param {Clip} clip
 * @param {number} frame
 * @returns {string}
 */
export function clock(clip, frame) {
  const hundredths = Math.round(secondsAt(clip, frame) * 100);
  return `${Math.floor(hundredths / 6000)}:${((hundredths % 6000) / 100).toFixed(2).padStart(5, "0")}`;
}

/**
 * @param {Scene} scene
 * @param {number} frame
 * @returns {number}
 */
export function timestepAt({ frames: [first, last], stride }, frame) {
  const nearest = Math.round((frame - first) / stride);
  return frame <= last ? Math.min(nearest, Math.floor((last - first) / stride)) : nearest;
}
