// Requests to the server, and the shapes of its replies. Pixels and frames are the whole input's.

/** @typedef {[number, number]} Pair A pixel, or a first and a last frame or timestep. */
/** @typedef {[number, number, number]} Colour */
/** @typedef {{width: number, height: number}} Size */
/** @typedef {{name: string, kind: string, has_prompts: boolean}} Entry */
/** @typedef {{folder: string, clips: Entry[], is_single: boolean, model: ?string}} List */
/** @typedef {{size: Size, first: number, times: number[], is_video: boolean}} Outline */
/** @typedef {{frame: number, points?: Pair[], exclude?: Pair[], box?: number[]}} Prompt */
/** @typedef {{size: Size, runs: Pair[], places: [number, number, number][]}} Masks */
/** @typedef {{version: string, is_current: boolean}} Made */

/**
 * @typedef {object} Marked
 * @property {string} name
 * @property {?string} class
 * @property {string} kind
 * @property {?number} diameter_mm
 * @property {Colour} colour
 * @property {Prompt[]} prompts
 * @property {Pair[]} present
 * @property {{frames: Pair, reason: string}[]} doubtful
 */

/**
 * @typedef {object} Job
 * @property {string} clip
 * @property {"find" | "follow" | "reconstruct"} task
 * @property {"running" | "done" | "cancelled" | "failed"} status
 * @property {Pair} stretch
 * @property {?number} [reached]
 * @property {?[string, number]} [activity]
 * @property {boolean} [is_stopping]
 * @property {string} [error]
 */

/**
 * @typedef {object} State
 * @property {Marked[]} objects
 * @property {?Job} job
 * @property {?Made} scene
 * @property {?Made} [followed]
 * @property {?Pair} [stretch]
 * @property {?string} [file]
 * @property {?string} [fault]
 * @property {[boolean, boolean]} [can_step]
 * @property {string[]} warnings
 * @property {number} answers
 */

/** @typedef {{reason: string, object: ?string, start_s: number, end_s: number}} Flag */

/**
 * @typedef {object} Scene
 * @property {Pair} frames
 * @property {number} stride
 * @property {{name: string, colour: Colour, tips: ?[number, number, boolean][]}[]} objects
 * @property {{name: string, colour: Colour, ranges: Pair[], unsure: Pair[]}[]} touches
 * @property {{units: string, instruments: Record<string, ?(number | string)>[], flags: Flag[]}} motion
 * @property {string[]} examples
 * @property {string[]} warnings
 */

/**
 * @typedef {object} Marks
 * @property {number} timestep
 * @property {number[]} objects
 * @property {?Pair} point
 * @property {?[Pair, number[]]} arrow
 * @property {?Pair[]} ranges
 */

/**
 * @typedef {object} Answer
 * @property {string} question
 * @property {string} words
 * @property {string[]} remarks
 * @property {string[]} evidence
 * @property {string} method
 * @property {boolean} is_doubtful
 * @property {?Marks} marks
 */

const GONE =
  "The server does not answer, so no further change is saved. Start lap4d serve again, and open its new address.";

/**
 * Fails with the server's own message.
 * @param {string} route
 * @param {Record<string, string | number | boolean>} query
 * @param {unknown} [body] Makes it a POST.
 * @returns {Promise<Response>}
 */
export async function request(route, query, body) {
  const search = new URLSearchParams(Object.entries(query).map(([key, it]) => [key, `${it}`]));
  const post = {
    method: "POST",
    keepalive: true,
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(`api/${route}?${search}`, body === undefined ? {} : post).catch(
    () => {
      throw new Error(GONE);
    },
  );
  if (!response.ok) throw new Error(await response.text());
  return response;
}
