// The second step's panel: the motion measures, what to distrust, and the exports.

import { box, button, fill, make, say } from "./dom.js";
import { isRunning, start } from "./job.js";
import { seek } from "./player.js";
import { changed, during, frameAt, get, post } from "./store.js";

/** @import { Scene } from "./api.js" */
/** @import { Clip } from "./store.js" */

const EXPORTS = [
  ["tips.csv", "Tips"],
  ["trajectories.csv", "Trajectories"],
  ["overlay.mp4", "Video"],
  ["timeline.svg", "Timeline"],
  ["cloud.ply", "Cloud at this frame"],
  ["points.npz", "All points"],
  ["scene.rrd", "Rerun recording"],
];

/**
 * Shows what stands between the user and a scene. False once there is one.
 * @param {Clip} clip
 * @returns {boolean}
 */
export function drawLackOfScene(clip) {
  if (clip.scene) return false;
  const [hasObjects, isLoading] = [clip.state.objects.length > 0, clip.busy.has("scene")];
  const goBack = () => {
    clip.step = "mark";
    changed();
  };
  fill("actions", null, () => []);
  fill("panel", ["lack", clip.name, hasObjects, isLoading, isRunning(clip)], () => [
    isLoading
      ? say("Reading the scene…", "busy")
      : box(
          "stack card",
          say(
            "A reconstruction gives depth, tips, touches and a 3D cloud, and lets you ask questions.",
          ),
          hasObjects
            ? !isRunning(clip) &&
                button("Reconstruct in 4D", () => start(clip, "reconstruct"), {
                  className: "primary",
                })
            : button("Mark the objects first", goBack, { className: "primary" }),
        ),
  ]);
  return true;
}

/**
 * @param {Clip} clip
 * @returns {HTMLElement | false}
 */
export function outdated(clip) {
  const again = button("Reconstruct again", () => start(clip, "reconstruct"), {
    disabled: isRunning(clip) || !clip.state.objects.length,
  });
  return (
    !clip.state.scene?.is_current &&
    box(
      "stack card",
      say("The objects or the stretch have changed since this scene was made.", "doubt"),
      again,
    )
  );
}

/**
 * @param {Scene} scene
 * @returns {HTMLElement}
 */
function measures({ motion: { instruments, units } }) {
  if (!instruments.length)
    return say(
      "No object is an instrument, so there is no tip to measure. Set the kind in step 1.",
      "faint",
    );
  /** @type {[string, string, number][]} */
  const rows = [
    ["In view, s", "seconds_in_view", 1],
    ["Path length", "path_length", 1],
    ["Mean speed", "mean_speed", 1],
    ["Peak speed", "peak_speed", 1],
    ["Idle, %", "idle_share", 100],
    ["Movements", "movements", 1],
    ["Smoothness", "spectral_arc_length", 1],
    ["Jaw closings", "jaw_closings", 1],
    ["Tip seen, %", "seen_share", 100],
  ];
  const number = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
  const lines = rows.map(([label, key, factor]) => {
    const cells = instruments.map(({ [key]: value }) =>
      make("td", {}, typeof value === "number" ? number.format(value * factor) : "–"),
    );
    return make("tr", {}, make("th", { scope: "row" }, label), ...cells);
  });
  const head = make(
    "tr",
    {},
    make("td", {}),
    ...instruments.map((it) => make("th", { scope: "col" }, `${it.object}`)),
  );
  const note =
    units === "relative"
      ? "Lengths are relative. A shaft diameter gives estimated millimetres."
      : `Lengths are in ${units}.`;
  return box(
    "stack",
    box("scrolls", make("table", {}, head, ...lines)),
    say(`${note} Speeds are lengths per second. Smoothness nearer 0 is smoother.`, "faint"),
  );
}

/**
 * @param {Clip} clip
 * @param {string} name
 * @returns {Promise<void>}
 */
async function download(clip, name) {
  const href = URL.createObjectURL(
    await (await get(clip, `scene/export/${name}`, { frame: clip.frame })).blob(),
  );
  make("a", { href, download: name }).click();
  setTimeout(URL.revokeObjectURL, 60_000, href);
}

/**
 * @param {Clip} clip
 * @param {Scene} scene
 * @returns {void}
 */
export function drawLook(clip, scene) {
  fill("panel", ["look", clip.name, clip.state.scene, isRunning(clip), [...clip.busy]], () => {
    /** @type {(text: string, title: string, work: () => Promise<unknown>) => HTMLElement} */
    const slow = (text, title, work) =>
      button(text, () => clip.busy.has(text) || during(clip, text, work), {
        title,
        className: clip.busy.has(text) ? "busy" : "",
      });
    const flags = scene.motion.flags.map(({ reason, object, start_s, end_s }) => {
      const text = `${start_s.toFixed(1)} to ${end_s.toFixed(1)} s: ${object ? `${object}, ` : ""}${reason}`;
      return button(text, () => seek(clip, frameAt(clip, start_s)), {
        className: "quiet example faint doubt",
      });
    });
    const doubts = [...flags, ...scene.warnings.map((text) => say(text, "faint doubt"))];
    return [
      outdated(clip),
      make("h2", {}, "Motion"),
      measures(scene),
      make("h2", {}, "Take it with you"),
      box(
        "row wrap",
        slow("Open in Rerun", "On the machine that runs lap4d", () => post(clip, "rerun")),
        ...EXPORTS.map(([name, title]) =>
          slow(`${title} .${name.split(".")[1]}`, `Download ${name}`, () => download(clip, name)),
        ),
      ),
      doubts.length > 0 && make("h2", {}, "What to distrust"),
      ...doubts,
    ];
  });
  const goOn = () => {
    clip.step = "ask";
    changed();
  };
  fill("actions", ["look", clip.name], () => [
    button("Ask a question", goOn, { className: "primary" }),
  ]);
}
