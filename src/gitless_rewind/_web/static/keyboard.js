// The view's keys: / goes to the search box; j, k and the arrows move between turns, or between files.

/**
 * @param {KeyboardEvent} event
 * @param {HTMLElement} timeline
 * @param {HTMLElement} searchBox
 */
export function handleKey(event, timeline, searchBox) {
  const focused = /** @type {Element} */ (event.target);
  if (focused.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const next = event.key === "/" ? searchBox : neighbour(focused, event.key, timeline);
  if (!(next instanceof HTMLElement)) return;
  event.preventDefault();
  next.focus();
}

/**
 * @param {Element} focused
 * @param {string} key
 * @param {HTMLElement} timeline
 */
function neighbour(focused, key, timeline) {
  const list = focused.closest(".tree") ?? timeline;
  const stops = [...list.querySelectorAll(".title:enabled, .file")];
  const place = stops.findIndex((stop) => stop === focused || stop.closest(".entry")?.contains(focused));
  // Anywhere else, the arrows scroll.
  const arrowsMove = focused.matches(".title, .file");
  if (key === "j" || (arrowsMove && key === "ArrowDown")) return stops[place + 1];
  if (key === "k" || (arrowsMove && key === "ArrowUp")) return stops[place - 1];
  return null;
}
