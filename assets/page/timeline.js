// The lanes under the video: where objects are, what touches what, and the answer.

import { box, byId, css, fill, make, say, swatch } from "./dom.js";
import { seek } from "./player.js";
import { ANSWER } from "./stage.js";
import { clock, select, shownScene, stretch } from "./store.js";

/** @import { Colour, Pair, Scene } from "./api.js" */
/** @import { Clip } from "./store.js" */
/** @typedef {{frames: Pair, kind: "sure" | "unsure" | "click", title?: string}} Bar */
/** @typedef {{name: string, colour: Colour, bars: Bar[]}} Lane */

/**
 * Sets where an element lies along a stretch.
 * @param {HTMLElement} element
 * @param {Pair} frames
 * @param {Pair} whole
 * @returns {void}
 */
export function span(element, [from, to], [first, last]) {
  element.style.setProperty("--from", `${(100 * (from - first)) / (last - first + 1)}%`);
  element.style.setProperty("--width", `${(100 * (to - from + 1)) / (last - first + 1)}%`);
}

/**
 * @param {Clip} clip
 * @returns {Lane[]}
 */
function objectLanes(clip) {
  return clip.state.objects.map(({ name, colour, present, doubtful, prompts }) => ({
    name,
    colour,
    bars: /** @type {Bar[]} */ ([
      ...present.map((frames) => ({ frames, kind: "sure" })),
      ...doubtful.map(({ frames, reason }) => ({
        frames,
        kind: "unsure",
        title: `Doubtful: ${reason}`,
      })),
      ...prompts.map(({ frame }) => ({
        frames: [frame, frame],
        kind: "click",
        title: `Clicked in frame ${frame}`,
      })),
    ]),
  }));
}

/**
 * @param {Clip} clip
 * @param {Scene} scene
 * @returns {Lane[]}
 */
function touchLanes(clip, { frames: [first], stride, touches }) {
  /** @type {(spans: Pair[], kind: Bar["kind"]) => Bar[]} */
  const bars = (spans, kind) =>
    spans.map(([from, to]) => {
      const start = first + from * stride - (stride >> 1);
      return { frames: [start, start + (to - from + 1) * stride - 1], kind };
    });
  const lanes = touches.map((it) => ({
    ...it,
    bars: [...bars(it.ranges, "sure"), ...bars(it.unsure, "unsure")],
  }));
  const ranges = clip.step === "ask" && clip.answer?.marks?.ranges;
  return ranges
    ? [{ name: "Answer", colour: ANSWER, bars: bars(ranges, "sure") }, ...lanes]
    : lanes;
}

/**
 * @param {Clip} clip
 * @param {Lane} lane
 * @param {Pair} whole
 * @returns {HTMLElement}
 */
function drawLane(clip, { name, colour, bars }, whole) {
  const marks = bars.map(({ frames, kind, title = "" }) => {
    const mark = make("i", { className: kind, title });
    span(mark, frames, whole);
    if (kind === "click") mark.dataset.frame = `${frames[0]}`;
    return mark;
  });
  const track = box("track", ...marks);
  track.style.setProperty("--colour", css(colour));
  /** @type {(event: PointerEvent) => void} */
  const go = (event) => {
    const { left, width } = track.getBoundingClientRect();
    const share = Math.min(Math.max((event.clientX - left) / width, 0), 0.9999);
    seek(clip, whole[0] + Math.floor(share * (whole[1] - whole[0] + 1)));
  };
  track.onpointerdown = (event) => {
    const clicked = event.target instanceof HTMLElement && event.target.dataset.frame;
    if (clip.step === "mark") select(clip, name);
    if (clicked) return seek(clip, Number(clicked));
    track.setPointerCapture(event.pointerId);
    go(event);
  };
  track.onpointermove = (event) => track.hasPointerCapture(event.pointerId) && go(event);
  return box(
    "lane",
    box("row", swatch(colour), make("span", { className: "name", title: name }, name)),
    track,
  );
}

/**
 * @param {Clip} clip
 * @returns {void}
 */
export function drawTimeline(clip) {
  const [scene, whole] = [shownScene(clip), stretch(clip)];
  const lanes = scene ? touchLanes(clip, scene) : objectLanes(clip);
  fill("timeline", [clip.name, lanes, whole], () => {
    if (!lanes.length)
      return [
        say(
          scene
            ? "No instrument touches tissue in this scene."
            : "Each object gets a lane here, which shows where it is and where its mask is doubtful.",
          "faint",
        ),
      ];
    const key = scene
      ? "solid: touches · striped: unsure"
      : "solid: present · striped: doubtful · ◆ clicked";
    const ends = box(
      "ends faint",
      say(clock(clip, whole[0])),
      say(key),
      say(clock(clip, whole[1])),
    );
    return [
      box("lane", say(scene ? "Touches" : "The stretch to work on", "faint"), ends),
      ...lanes.map((lane) => drawLane(clip, lane, whole)),
    ];
  });
  byId("timeline").style.setProperty(
    "--playhead",
    `${(100 * (clip.frame + 0.5 - whole[0])) / (whole[1] - whole[0] + 1)}%`,
  );
}
