// The small pieces that the dialog's screens are made of.
/** @import { RewindDialog } from "../dialog.js" */
import { h, visible } from "../dom.js";

const ROWS_AT_A_TIME = 200;
const MOST_WITHOUT_SCROLLING = 8;

/**
 * @param {string} key
 * @param {boolean | "mixed"} state
 * @param {(checked: boolean) => void} onChange
 * @param {Child} label
 */
export function checkbox(key, state, onChange, label) {
  const properties = { checked: state === true, indeterminate: state === "mixed" };
  const input = h("input", { type: "checkbox", "data-key": key, ...properties });
  input.onchange = () => onChange(input.checked);
  return h("label", {}, input, label);
}

/**
 * @param {string} path
 * @param {string} explanation
 */
export function pathRow(path, explanation) {
  return h("li", {}, h("code", {}, visible(path)), h("span.why", {}, explanation));
}

/**
 * The first items of what may be thousands, and a button for more. A redraw shows as many again.
 * @template Item
 * @param {RewindDialog} dialog
 * @param {string} key
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} render
 */
export function firstOf(dialog, key, items, render) {
  const limit = dialog.rowLimits.get(key) ?? ROWS_AT_A_TIME;
  const onclick = () => {
    dialog.rowLimits.set(key, limit + ROWS_AT_A_TIME);
    dialog.draw();
  };
  const left = items.length - limit;
  const more = h("button.link", { "data-key": `more ${key}`, onclick }, dialog.t("more", left));
  return { rows: items.slice(0, limit).map((item) => render(item)), more: left > 0 ? more : null };
}

/**
 * @template Item
 * @param {RewindDialog} dialog
 * @param {string} key
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} render
 */
export function list(dialog, key, items, render) {
  if (items.length === 0) return null;
  const { rows, more } = firstOf(dialog, key, items, render);
  const className = items.length > MOST_WITHOUT_SCROLLING ? `${key} long` : key;
  return h("ul", { className, "data-scroll": key }, rows, more ? h("li", {}, more) : null);
}

/**
 * A list under a heading that counts it.
 * @template Item
 * @param {RewindDialog} dialog
 * @param {string} key that of the heading's text
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} render
 */
export function section(dialog, key, items, render) {
  if (items.length === 0) return null;
  const heading = h("h3", {}, `${dialog.t(key)} (${items.length})`);
  return h("section", {}, heading, list(dialog, key, items, render));
}

/**
 * After the redraw, all that has a `data-scroll` is scrolled as far as before, or else is at its top.
 * @param {HTMLElement} node
 * @param {boolean} keepsPlace
 * @param {() => void} redraw
 */
export function keepingScroll(node, keepsPlace, redraw) {
  const scrollers = () => [...node.querySelectorAll("[data-scroll]")];
  const before = new Map(scrollers().map((one) => [one.getAttribute("data-scroll"), one.scrollTop]));
  redraw();
  if (!keepsPlace) return;
  for (const one of scrollers()) one.scrollTop = before.get(one.getAttribute("data-scroll")) ?? 0;
}
