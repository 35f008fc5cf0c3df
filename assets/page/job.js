// Starts the long jobs, and shows how they go.

import { box, button, fill, make, say } from "./dom.js";
import { inTurn, post } from "./store.js";

/** @import { Job } from "./api.js" */
/** @import { Clip } from "./store.js" */

/** The objects while a job last ran. That it was cancelled is said until they change. */
let sawRunning = "";

const DOING = {
  find: "Finding objects",
  follow: "Following objects",
  reconstruct: "Reconstructing",
};

/**
 * @param {Clip} clip
 * @returns {boolean}
 */
export function isRunning(clip) {
  return clip.state.job?.status === "running";
}

/**
 * @param {Clip} clip
 * @param {Job["task"]} task
 * @returns {Promise<void>}
 */
export function start(clip, task) {
  return inTurn(() => post(clip, "job", task));
}

/**
 * @param {Clip} clip
 * @returns {void}
 */
export function drawJob(clip) {
  const job = clip.state.job;
  const isFresh = sawRunning === JSON.stringify(clip.state.objects);
  fill("job", [clip.name, job, isFresh], () => {
    if (job?.status === "failed") return [say(`${DOING[job.task]} failed. ${job.error}`, "fault")];
    if (job?.status === "running") sawRunning = JSON.stringify(clip.state.objects);
    if (job?.status === "cancelled" && isFresh)
      return [say(`${DOING[job.task]} was cancelled. What was there before is kept.`, "faint")];
    if (job?.status !== "running") return [];
    const [first, last] = job.stretch;
    const [stage, share] = job.activity ?? [];
    const done = (job.reached ?? first - 1) + 1 - first;
    // A short stretch is one window, so only its stages show how far it has come.
    const value = done ? done / (last + 1 - first) : share;
    const title = job.is_stopping
      ? "Stopping…"
      : DOING[job.task] + (job.clip === clip.name ? "" : ` in ${job.clip}`);
    const frames = `${done ? `${done} of ` : ""}${last + 1 - first} frames`;
    return [
      box(
        "row",
        say(title, "busy name"),
        button("Cancel", () => inTurn(() => post(clip, "cancel")), { disabled: job.is_stopping }),
      ),
      make("progress", { ariaLabel: title, ...(value === undefined ? {} : { value }) }),
      say(stage ? `${frames} · ${stage.toLowerCase()}` : frames, "faint"),
    ];
  });
}
