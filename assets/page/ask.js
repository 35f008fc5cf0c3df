// The third step's panel: a question, its answer and the evidence.

import { box, button, fill, make, say } from "./dom.js";
import { isRunning } from "./job.js";
import { outdated } from "./look.js";
import { seek } from "./player.js";
import { changed, during, loadAnswers, page, post } from "./store.js";

/** @import { Answer, Scene } from "./api.js" */
/** @import { Clip } from "./store.js" */

const form = { question: "", isAboutFrame: false, byModel: true };

/**
 * Draws an answer, on the frame that shows it best.
 * @param {Clip} clip
 * @param {?Answer} answer
 * @returns {void}
 */
function show(clip, answer) {
  clip.answer = answer;
  if (answer?.marks && clip.scene)
    seek(clip, clip.scene.frames[0] + answer.marks.timestep * clip.scene.stride);
  changed();
}

/**
 * @param {Clip} clip
 * @returns {void}
 */
function ask(clip) {
  if (clip.busy.has("question")) return;
  during(clip, "question", async () => {
    await post(clip, "ask", {
      question: form.question,
      frame: form.isAboutFrame ? clip.frame : null,
      by_model: form.byModel,
    });
    await loadAnswers(clip);
    show(clip, clip.answer);
  });
}

/**
 * @param {string} label
 * @param {"isAboutFrame" | "byModel"} key
 * @returns {HTMLElement}
 */
function option(label, key) {
  const input = make("input", { type: "checkbox", id: key, checked: form[key] });
  input.onchange = () => {
    form[key] = input.checked;
  };
  return make("label", { className: "name faint" }, input, ` ${label}`);
}

/**
 * @param {Clip} clip
 * @param {Answer} answer
 * @returns {HTMLElement}
 */
function card(clip, answer) {
  const evidence = answer.evidence.map((line) =>
    make("p", { className: "faint" }, make("code", {}, line)),
  );
  return box(
    "stack card",
    say(answer.question, "faint"),
    say(answer.words, answer.marks ? "answer" : "doubt"),
    ...answer.remarks.map((text) => say(text, answer.is_doubtful ? "doubt" : "")),
    answer.marks && say(`A timestep is ${clip.scene?.stride} frames.`, "faint"),
    answer.marks && button("Show it on the video", () => show(clip, answer)),
    evidence.length > 0 &&
      make(
        "details",
        {},
        make("summary", {}, `Evidence (${answer.method})`),
        box("stack", ...evidence),
      ),
  );
}

/**
 * @param {Clip} clip
 * @param {Scene} scene
 * @returns {void}
 */
export function drawAsk(clip, scene) {
  const isBusy = clip.busy.has("question");
  fill("actions", null, () => []);
  fill(
    "panel",
    ["ask", clip.name, clip.state.scene, isRunning(clip), isBusy, clip.answers.length, clip.answer],
    () => {
      const text = make("textarea", {
        id: "question",
        rows: 2,
        maxLength: 2000,
        defaultValue: form.question,
        ariaLabel: "Question",
        placeholder: "Ask where, when or which way…",
      });
      text.oninput = () => {
        form.question = text.value;
      };
      text.onkeydown = (event) => {
        if (event.key === "Escape") text.blur();
        if (event.key !== "Enter" || event.shiftKey) return;
        event.preventDefault();
        ask(clip);
      };
      /** @type {(question: string) => HTMLElement} */
      const example = (question) =>
        button(
          question,
          () => {
            Object.assign(form, { question, isAboutFrame: false });
            ask(clip);
          },
          { className: "example" },
        );
      const earlier = clip.answers.filter((it) => it !== clip.answer).reverse();
      return [
        outdated(clip),
        text,
        box(
          "row",
          option("About this frame only", "isAboutFrame"),
          button("Ask", () => ask(clip), { className: "primary" }),
        ),
        !!page.list?.model && option(`Ask ${page.list.model}, not the rules`, "byModel"),
        isBusy ? say("Answering…", "busy") : clip.answer && card(clip, clip.answer),
        scene.examples.length > 0 && make("h2", {}, "Examples"),
        ...scene.examples.map(example),
        earlier.length > 0 && make("h2", {}, "Asked before"),
        ...earlier.map((it) =>
          button(it.question, () => show(clip, it), { className: "example quiet", id: "" }),
        ),
      ];
    },
  );
}
