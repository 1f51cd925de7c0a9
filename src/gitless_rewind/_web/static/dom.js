// Making elements, and the small pieces that every part of the view uses.
const ROWS_AT_A_TIME = 200;
// Control characters, those that change the direction of text, and bytes that were not UTF-8.
// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the purpose
const INVISIBLE = /[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\udc80-\udcff]/gu;

/**
 * Makes an element, as in `h("button.link", { onclick }, "Text")`. Children are nodes or text, never markup.
 * @template {string} Selector
 * @param {Selector} selector a tag (by default div), and classes
 * @param {PropertiesOf<ElementFor<Selector>>} [properties]
 * @param {Child[]} children
 */
export function h(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(properties ?? {})) {
    if (value == null) continue;
    if (name.includes("-")) node.setAttribute(name, String(value));
    else Object.assign(node, { [name]: value });
  }
  fill(node, children);
  return /** @type {ElementFor<Selector>} */ (node);
}

/**
 * Replaces a node's children. Lists are flattened, and empty children left out.
 * @param {Element} node
 * @param {Child[]} children
 */
export function fill(node, ...children) {
  node.replaceChildren(...flatten(children));
}

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  return child ? [child] : [];
}

/**
 * Spells out the characters that would hide or reorder part of a name.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(INVISIBLE, (character) => {
    const code = character.charCodeAt(0);
    const isByte = code <= 0xff || code >= 0xdc80;
    if (isByte) return `\\x${(code & 0xff).toString(16).padStart(2, "0")}`;
    return `\\u${code.toString(16)}`;
  });
}

/** @param {string} text */
export function oneLine(text) {
  return visible(text.replace(/\s+/g, " ").trim());
}

/** @param {string} text */
export function hint(text) {
  return h("p.hint", {}, text);
}

/** @param {unknown} error an Error, or a text */
export function problem(error) {
  const text = error instanceof Error ? error.message : String(error);
  return h("p.error", { role: "alert" }, visible(text));
}

/** @param {LineCounts} counts */
export function lineCounts({ added, removed }) {
  return [
    added ? h("span.added", {}, `+${added}`) : null,
    removed ? h("span.removed", {}, `−${removed}`) : null,
  ];
}

/**
 * A row of buttons, of which one is pressed.
 * @param {string} label
 * @param {Record<string, string>} options the text for each value
 * @param {string} chosen
 * @param {(value: string) => void} onChoose
 */
export function choice(label, options, chosen, onChoose) {
  const buttons = Object.entries(options).map(([value, text]) => {
    const onclick = () => onChoose(value);
    return h("button", { "aria-pressed": value === chosen, "data-key": `${label}-${value}`, onclick }, text);
  });
  return h(".choice", { role: "group", "aria-label": label }, buttons);
}

/**
 * The first rows of a list that may have thousands, and a button that adds more.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} render
 * @param {Translator} t
 * @returns {HTMLElement[]}
 */
export function paged(items, render, t, start = 0) {
  const end = start + ROWS_AT_A_TIME;
  const rows = items.slice(start, end).map((item) => render(item));
  if (items.length > end) {
    const onclick = () => more.replaceWith(...paged(items, render, t, end));
    const more = h("li", {}, h("button.link", { onclick }, t("more", items.length - end)));
    rows.push(more);
  }
  return rows;
}

/**
 * A redraw must not cost a keyboard user their place. The focus goes back to the same `data-key`.
 * @param {ShadowRoot} root
 * @param {() => void} redraw
 */
export function keepingFocus(root, redraw) {
  const key = root.activeElement?.getAttribute("data-key");
  redraw();
  if (!key || root.activeElement) return;
  const successor = root.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
}

/**
 * A shadow root keeps a host's styles out, and ours in. `styled` resolves once ours have loaded.
 * @param {HTMLElement} container
 */
export function styledRoot(container) {
  const host = container.appendChild(h(".rewind-view"));
  const root = host.attachShadow({ mode: "open" });
  const ownSheet = styleSheet("view.css");
  root.append(styleSheet("vendor/diff2html.min.css"), ownSheet);
  const styled = new Promise((resolve) => {
    ownSheet.onload = resolve;
    ownSheet.onerror = resolve;
  });
  return { host, root, styled };
}

/** @param {string} name */
export function styleSheet(name) {
  return h("link", { rel: "stylesheet", href: new URL(name, import.meta.url).href });
}
