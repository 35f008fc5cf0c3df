// Builds elements. Text goes in as text, never as markup.

/** @import { Colour } from "./api.js" */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node | string | false | null | undefined)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => typeof child === "string" || child instanceof Node));
  return element;
}

/**
 * @param {string} className
 * @param {...(Node | string | false | null | undefined)} children
 * @returns {HTMLDivElement}
 */
export function box(className, ...children) {
  return make("div", { className }, ...children);
}

/**
 * @param {string} text
 * @param {string} [className]
 * @returns {HTMLParagraphElement}
 */
export function say(text, className = "") {
  return make("p", { className }, text);
}

/**
 * @param {string} text
 * @param {() => unknown} onclick
 * @param {Partial<HTMLButtonElement>} [properties]
 * @returns {HTMLButtonElement}
 */
export function button(text, onclick, properties = {}) {
  return make("button", { type: "button", onclick, id: `button ${text}`, ...properties }, text);
}

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} id
 * @returns {HTMLInputElement}
 */
export function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * @param {Colour} colour
 * @returns {string}
 */
export function css(colour) {
  return `rgb(${colour.join(" ")})`;
}

/**
 * @param {Colour} colour
 * @returns {HTMLElement}
 */
export function swatch(colour) {
  const element = make("i", { className: "swatch" });
  element.style.setProperty("--colour", css(colour));
  return element;
}

/** @type {Map<string, string>} */
const filled = new Map();
let isPressed = false;
// A field saves when a press elsewhere takes its focus. The pressed button must outlive that.
addEventListener("pointerdown", (event) => {
  isPressed = event.target instanceof Element && !!event.target.closest("aside button");
});
for (const type of ["pointerup", "pointercancel"])
  addEventListener(type, () => {
    isPressed = false;
  });

/**
 * Fills an element anew if what it shows has changed. Focus and unsaved typing are kept.
 * @param {string} id
 * @param {unknown} shown
 * @param {() => (Node | false | null | undefined)[]} content
 * @returns {void}
 */
export function fill(id, shown, content) {
  const key = JSON.stringify(shown);
  if (filled.get(id) === key || isPressed) return;
  filled.set(id, key);
  const old = document.activeElement;
  const isField = old instanceof HTMLInputElement || old instanceof HTMLTextAreaElement;
  const isInside = old && byId(id).contains(old);
  if (isInside && isField) old.onchange = null;
  byId(id).replaceChildren(...content().filter((child) => child instanceof Node));
  const again = isInside && document.getElementById(old.id);
  if (!again) return;
  if (isField && old.value !== old.defaultValue) {
    inputById(old.id).value = old.value;
    again.onblur = () => again.dispatchEvent(new Event("change"));
  }
  again.focus({ preventScroll: true });
}

/**
 * Gives a canvas one pixel for each of the screen's, or `density` for each of the page's.
 * @param {HTMLCanvasElement} canvas
 * @param {number} [density]
 * @returns {CanvasRenderingContext2D}
 */
export function fitted(canvas, density = devicePixelRatio) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) =>
    Math.max(1, Math.round(side * density)),
  );
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.setTransform(density, 0, 0, density, 0, 0);
  return context;
}
