// The view's keys. j, k and the arrows move between turns, or between files.
// f goes to the files, t back to the turns, and / to the search box.

/**
 * @param {KeyboardEvent} event
 * @param {ShadowRoot} root
 * @param {() => void} backToTimeline
 */
export function handleKey(event, root, backToTimeline) {
  const focused = /** @type {Element} */ (event.target);
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const isTyping = focused.matches("input, select");
  if (event.key === "t" && !isTyping) backToTimeline();
  const next = isTyping ? outOfSearchBox(focused, event.key, root) : destination(focused, event.key, root);
  if (!(next instanceof HTMLElement)) return;
  event.preventDefault();
  next.focus();
}

/**
 * @param {Element} focused
 * @param {string} key
 * @param {ShadowRoot} root
 */
function outOfSearchBox(focused, key, root) {
  const leaves = focused.matches("input") && (key === "Enter" || key === "ArrowDown");
  return leaves ? root.querySelector(".timeline .title:enabled") : null;
}

/**
 * @param {Element} focused
 * @param {string} key
 * @param {ShadowRoot} root
 */
function destination(focused, key, root) {
  if (key === "/") return root.querySelector('input[type="search"]');
  if (key === "f") return root.querySelector('.file[aria-current="true"]') ?? root.querySelector(".file");
  // Anywhere else, the arrows scroll.
  const arrowsMove = focused.matches(".title, .file");
  if (key === "j" || (arrowsMove && key === "ArrowDown")) return neighbour(focused, 1, root);
  if (key === "k" || (arrowsMove && key === "ArrowUp")) return neighbour(focused, -1, root);
  return null;
}

/**
 * @param {Element} focused
 * @param {number} distance
 * @param {ShadowRoot} root
 */
function neighbour(focused, distance, root) {
  const list = focused.closest(".tree, .history") ?? root.querySelector(".timeline");
  const all = list?.querySelectorAll('.title:enabled, .file, [data-key="older"]') ?? [];
  const stops = [...all].filter((stop) => stop.checkVisibility());
  const place = stops.findIndex((stop) => stop === focused || stop.closest(".entry")?.contains(focused));
  if (place >= 0) return stops[place + distance];
  const chosen = stops.findIndex((stop) => stop.ariaCurrent === "true");
  return chosen < 0 ? stops[0] : stops[chosen + distance];
}
