// Chooses a clip, keeps it in step with the server, and draws the page.

import { request } from "./api.js";
import { drawAsk } from "./ask.js";
import { drawCloud } from "./cloud.js";
import { drawControls } from "./controls.js";
import { button, byId, fill, inputById, make, say } from "./dom.js";
import { drawJob, isRunning } from "./job.js";
import { drawLackOfScene, drawLook } from "./look.js";
import { drawMark } from "./mark.js";
import { load, seek } from "./player.js";
import { drawStage } from "./stage.js";
import { adopt, changed, page, refresh, report } from "./store.js";
import { drawTimeline } from "./timeline.js";

/** @import { List, Outline, State } from "./api.js" */
/** @import { Clip } from "./store.js" */

/** How often the state is fetched while a job runs, and otherwise. */
const POLL_MS = [300, 1000];

/** The clip that is being opened. */
let opening = "";

/**
 * Shows what the address names. It holds the clip, the step and the frame, so a reload keeps them.
 * @returns {Promise<void>}
 */
async function navigate() {
  const address = new URLSearchParams(location.hash.slice(1));
  if (!page.list || !address.has("clip"))
    page.list = /** @type {List} */ (await (await request("list", {})).json());
  const name = page.list.is_single ? page.list.clips[0].name : (address.get("clip") ?? "");
  [page.clip, opening] = [null, name];
  changed();
  if (!name) return;
  try {
    const outline = /** @type {Outline} */ (
      await (await request("outline", { clip: name })).json()
    );
    const state = /** @type {State} */ (await (await request("state", { clip: name })).json());
    if (opening !== name) return;
    const steps = outline.is_video ? ["mark", "look", "ask"] : ["look", "ask"];
    /** @type {Clip} */
    const clip = {
      name,
      outline,
      state: { ...state, objects: [] },
      scene: null,
      sceneVersion: "",
      answers: [],
      answer: null,
      step: steps.find((it) => it === address.get("step")) ?? steps[0],
      frame: 0,
      shown: null,
      masks: null,
      selected: null,
      isPlaying: false,
      busy: new Set(),
      labelsNote: "",
      lastAdded: null,
    };
    page.clip = clip;
    adopt(clip, state);
    seek(clip, Number(address.get("frame") ?? state.stretch?.[0]) || 0);
  } finally {
    if (opening === name) opening = "";
    changed();
  }
}

/**
 * @param {List} list
 * @returns {void}
 */
function drawChooser(list) {
  const filter = inputById("filter").value.toLowerCase();
  byId("folder").textContent = `Choose a video or scene in ${list.folder}`;
  byId("filter").hidden = list.clips.length < 10;
  fill("clips", [list, filter], () => {
    const rows = list.clips
      .filter((it) => it.name.toLowerCase().includes(filter))
      .map(({ name, kind, has_prompts }) => {
        const open = () => {
          history.pushState(null, "", `#${new URLSearchParams({ clip: name })}`);
          report(null);
          navigate().catch(report);
        };
        const row = button("", open, { className: "row", id: "" });
        row.append(
          make("span", { className: "name" }, name),
          make("span", { className: "faint" }, has_prompts ? `${kind} · marked` : kind),
        );
        return row;
      });
    return rows.length
      ? rows
      : [
          say(
            filter
              ? "No name has that in it."
              : "This folder holds no video, folder of frames or scene. Copy one into it and reload.",
            "faint",
          ),
        ];
  });
}

page.render = () => {
  const { clip, list } = page;
  document.title = clip ? `${clip.name} · lap4d` : "lap4d";
  byId("title").textContent = clip?.name ?? "";
  byId("waiting-text").textContent = opening ? `Opening ${opening}…` : "Loading…";
  byId("waiting").hidden = !!list && !opening;
  byId("chooser").hidden = !list || !!opening || !!clip;
  byId("back").hidden = !clip || !!list?.is_single;
  for (const id of ["work", "steps"]) byId(id).hidden = !clip;
  if (!clip) return void (list && drawChooser(list));
  load();
  drawControls(clip);
  drawTimeline(clip);
  drawStage(clip);
  drawJob(clip);
  if (clip.step === "mark") drawMark(clip);
  else if (!drawLackOfScene(clip) && clip.scene)
    (clip.step === "look" ? drawLook : drawAsk)(clip, clip.scene);
  if (clip.step === "look" && clip.scene) drawCloud(clip.scene);
};

/** @returns {Promise<void>} */
async function poll() {
  const clip = page.clip;
  if (clip && !document.hidden) await refresh(clip).catch(report);
  setTimeout(poll, POLL_MS[clip && isRunning(clip) ? 0 : 1]);
}

// Not at every frame, since browsers limit how often the address may change.
setInterval(() => {
  if (!page.clip) return;
  const { name, step, frame } = page.clip;
  const hash = `#${new URLSearchParams({ clip: name, step, frame: `${frame}` })}`;
  if (location.hash !== hash) history.replaceState(null, "", hash);
  changed();
}, 400);

byId("back").onclick = () => {
  page.clip = null;
  location.hash = "";
};
byId("dismiss").onclick = () => report(null);
byId("filter").oninput = changed;
addEventListener("hashchange", () => navigate().catch(report));
addEventListener("resize", changed);
// A field saves when it is left, which a reload must not skip.
addEventListener("beforeunload", () =>
  /** @type {?HTMLElement} */ (document.activeElement)?.blur(),
);
navigate().catch(report);
poll();
