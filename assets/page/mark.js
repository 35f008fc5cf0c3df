// The first step's panel: the objects, their names, and following them.

import { box, button, fill, make, say, swatch } from "./dom.js";
import { isRunning, start } from "./job.js";
import { seek } from "./player.js";
import { changed, clock, during, edit, post, select, selected, stretch } from "./store.js";

/** @import { Marked } from "./api.js" */
/** @import { Clip } from "./store.js" */

/**
 * @param {Clip} clip
 * @returns {{name: string, frame: number, reason: string}[]}
 */
function doubts(clip) {
  const all = clip.state.objects.flatMap(({ name, doubtful }) =>
    doubtful.map(({ frames, reason }) => ({ name, frame: frames[0], reason })),
  );
  return all.sort((a, b) => a.frame - b.frame);
}

/**
 * @param {Clip} clip
 * @returns {void}
 */
export function nextDoubt(clip) {
  const all = doubts(clip);
  const here = all.findIndex((it) => it.frame === clip.frame && it.name === clip.selected);
  const next = (here < 0 ? all.find((it) => it.frame >= clip.frame) : all[here + 1]) ?? all[0];
  if (!next) return;
  select(clip, next.name);
  seek(clip, next.frame);
}

/**
 * What a click would do, or what to look at.
 * @param {Clip} clip
 * @param {boolean} isExcluding
 * @returns {string}
 */
export function markHint(clip, isExcluding) {
  const object = selected(clip);
  if (!object)
    return `Click on ${clip.state.objects.length ? "the next object" : "an instrument or an organ"}, or drag a box around it.`;
  const doubt = object.doubtful.find(
    ({ frames }) => frames[0] <= clip.frame && clip.frame <= frames[1],
  );
  if (isExcluding) return `Click on what is not part of “${object.name}”.`;
  if (doubt)
    return `Check “${object.name}”: ${doubt.reason}. Click to add, right-click to exclude.`;
  return `Clicks add to “${object.name}”. For another object, press New object.`;
}

/**
 * A field that saves when it is left. Enter hands the keys back to the video.
 * @param {string} label
 * @param {Marked} object
 * @param {Partial<HTMLInputElement>} properties
 * @param {(text: string) => unknown} save
 * @returns {HTMLElement}
 */
function field(label, object, properties, save) {
  const input = make("input", {
    id: `${label} of ${object.colour}`,
    maxLength: 80,
    autocomplete: "off",
    ...properties,
  });
  input.onchange = async () => {
    if (input.value === input.defaultValue) return;
    const typed = input.value;
    const [saved, old] = [save(typed), input.defaultValue];
    input.defaultValue = typed;
    await saved;
    // If it was refused, the field must not go on showing it.
    if (input.isConnected) Object.assign(input, { defaultValue: old, value: old });
  };
  input.onkeydown = (event) => {
    if (event.key === "Escape") input.value = input.defaultValue;
    if (event.key === "Enter" || event.key === "Escape") input.blur();
  };
  return make("label", { className: "field" }, label, input);
}

/**
 * @param {Clip} clip
 * @param {Marked} object
 * @returns {HTMLElement}
 */
function details(clip, object) {
  const kinds = ["instrument", "tissue"].map((it) =>
    make("option", { selected: it === object.kind }, it),
  );
  const kind = make(
    "select",
    { id: "kind", onchange: () => edit(clip, { edit: "kind", kind: kind.value }) },
    ...kinds,
  );
  const others = clip.state.objects
    .filter((it) => it !== object)
    .map((it) => make("option", { value: it.name }, it.name));
  const merge = make(
    "select",
    { id: "merge" },
    make("option", { value: "" }, "choose…"),
    ...others,
  );
  const confirm = button("Merge", () => edit(clip, { edit: "merge", into: merge.value }), {
    hidden: true,
  });
  merge.onchange = () => {
    confirm.hidden = !merge.value;
  };
  const isClicked =
    object.prompts.some((it) => it.frame === clip.frame) && object.prompts.length > 1;
  return box(
    "stack card",
    box(
      "fields",
      field("Name", object, { defaultValue: object.name }, (name) =>
        edit(clip, { edit: "rename", name }),
      ),
      field(
        "Class",
        object,
        { defaultValue: object.class ?? "", placeholder: "the same as its name" },
        (text) => edit(clip, { edit: "class", class: text }),
      ),
      make("label", { className: "field" }, "Kind", kind),
      object.kind === "instrument" &&
        field(
          "Shaft, mm",
          object,
          {
            type: "number",
            step: "any",
            defaultValue: `${object.diameter_mm ?? ""}`,
            placeholder: "5 is usual",
          },
          (mm) => edit(clip, { edit: "diameter", mm: mm ? Number(mm) : null }),
        ),
      others.length > 0 && make("label", { className: "field" }, "Merge into", merge),
    ),
    box(
      "row wrap",
      confirm,
      isClicked &&
        button("Clear clicks in this frame", () =>
          edit(clip, { edit: "clear", frame: clip.frame }),
        ),
      button("Delete", () => edit(clip, { edit: "delete" })),
    ),
  );
}

/**
 * @param {Clip} clip
 * @returns {(Node | false)[]}
 */
function objectList(clip) {
  const { objects, fault, warnings } = clip.state;
  if (fault)
    return [say("The prompts file cannot be read. It is left as it is.", "fault"), say(fault)];
  const rows = objects.flatMap((object, index) => {
    const isSelected = object.name === clip.selected;
    const row = button("", () => select(clip, object.name), {
      id: `object ${index}`,
      className: "row",
      ariaPressed: `${isSelected}`,
    });
    row.append(
      swatch(object.colour),
      make("span", { className: "name" }, object.name),
      make("span", { className: "faint" }, object.kind),
    );
    return isSelected ? [row, details(clip, object)] : [row];
  });
  const add = button("+ New object", () => select(clip, null), {
    ariaPressed: `${!clip.selected}`,
    title: "N",
  });
  return [
    box("row", make("h2", { className: "name" }, "Objects"), objects.length > 0 && add),
    ...rows,
    !objects.length &&
      box(
        "stack card",
        say(
          "Click on an instrument or an organ in the video, and its mask appears. Then give it a name.",
        ),
        say("Or let lap4d look for them, and name them afterwards.", "faint"),
        button("Find objects for me", () => start(clip, "find"), { disabled: isRunning(clip) }),
      ),
    ...warnings.map((text) => say(text, "faint doubt")),
  ];
}

/**
 * @param {Clip} clip
 * @returns {(Node | false)[]}
 */
function actions(clip) {
  const { objects, followed, file, scene } = clip.state;
  if (!objects.length) return [];
  const [first, last] = stretch(clip);
  const saved = say(`Saved in ${file}`, "faint");
  if (!followed?.is_current) {
    const isOutside = objects.some((it) =>
      it.prompts.some(({ frame }) => frame < first || frame > last),
    );
    return [
      isOutside &&
        say("Some clicks lie outside the stretch. Start here and End here move it.", "faint doubt"),
      !isRunning(clip) &&
        button(
          followed
            ? "Follow again with these changes"
            : `Follow from ${clock(clip, first)} to ${clock(clip, last)}`,
          () => start(clip, "follow"),
          { className: "primary", title: "F" },
        ),
      saved,
    ];
  }
  const count = doubts(clip).length;
  const saveLabels = () =>
    during(clip, "labels", async () => {
      const { saved, total, command } = await post(clip, "labels");
      clip.labelsNote = `Saved ${saved} clicked frame(s) as labels; this folder now has ${total}. With 20 or more, this command learns to find these classes without clicks: ${command}`;
    });
  const goOn = () => {
    clip.step = "look";
    if (!scene?.is_current) start(clip, "reconstruct");
    changed();
  };
  return [
    box(
      "row",
      button(count ? `Next doubt (${count})` : "No doubts", () => nextDoubt(clip), {
        disabled: !count,
        title: "G",
        id: "doubt",
      }),
      button("Save as labels", saveLabels, {
        disabled: clip.busy.has("labels"),
        title: "Saves the clicked frames for lap4d learn",
      }),
    ),
    !!clip.labelsNote && say(clip.labelsNote, "faint"),
    !isRunning(clip) &&
      button(scene?.is_current ? "Look in 4D" : "Reconstruct in 4D", goOn, {
        className: "primary",
      }),
    saved,
  ];
}

/**
 * @param {Clip} clip
 * @returns {void}
 */
export function drawMark(clip) {
  const shown = ["mark", clip.name, { ...clip.state, job: isRunning(clip) }];
  const isClicked = selected(clip)?.prompts.some((it) => it.frame === clip.frame);
  fill("panel", [shown, clip.selected, isClicked], () => objectList(clip));
  fill("actions", [shown, clip.labelsNote, clip.busy.has("labels")], () => actions(clip));
}
