// Children are nodes or text, never markup.
export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(properties)) {
    if (value == null) continue;
    if (name.includes("-")) node.setAttribute(name, value);
    else node[name] = value;
  }
  return fill(node, ...children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(2).filter((child) => child || child === 0));
  return node;
}

// Characters that would hide or reorder part of a name are spelt out.
export const visible = (text) =>
  text.replace(/[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\udc80-\udcff]/gu, (character) => {
    const code = character.codePointAt(0);
    return code > 0xff && code < 0xdc80 ? `\\u${code.toString(16)}` : `\\x${(code & 0xff).toString(16).padStart(2, "0")}`;
  });

export const oneLine = (text) => visible(text.replace(/\s+/g, " ").trim());

export const problem = (error) => h("p.error", { role: "alert" }, visible(error.message));

export const counts = ({ added, removed }) => [
  added > 0 && h("span.added", {}, `+${added}`),
  removed > 0 && h("span.removed", {}, `−${removed}`),
];

export function choice(label, options, chosen, onChoose) {
  const button = ([value, text]) =>
    h("button", { "aria-pressed": value === chosen, "data-key": `${label}-${value}`, onclick: () => onChoose(value) }, text);
  return h(".choice", { role: "group", "aria-label": label }, Object.entries(options).map(button));
}

// Thousands of rows are added a few hundred at a time.
export function paged(items, render, moreText, from = 0) {
  const end = from + 200;
  const next = () => more.replaceWith(...paged(items, render, moreText, end));
  const more = items.length > end && h("li", {}, h("button.link", { onclick: next }, moreText(items.length - end)));
  return [...items.slice(from, end).map(render), more].filter(Boolean);
}

// A redraw must not cost a keyboard user their place.
export function keepingFocus(root, redraw) {
  const key = root.activeElement?.dataset.key;
  redraw();
  if (key && !root.activeElement) root.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

// A shadow root keeps a host's styles out, and ours in.
export function styledRoot(container) {
  const host = container.appendChild(h(".rewind-view"));
  const root = host.attachShadow({ mode: "open" });
  const sheets = ["vendor/diff2html.min.css", "view.css"].map((name) => h("link", { rel: "stylesheet", href: new URL(name, import.meta.url) }));
  root.append(...sheets);
  return { host, root, styled: new Promise((done) => (sheets[1].onload = sheets[1].onerror = done)) };
}
