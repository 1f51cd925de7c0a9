// The bar at the top: which sessions are listed, the search box, and the look.
/** @import { View } from "./view.js" */
import { fill, h, oneLine } from "./dom.js";

const TYPING_PAUSE_MS = 250;

export class Header {
  #view;
  #controls = h(".controls");
  #searchBox = h("input", { type: "search", oninput: () => this.#searchAfterPause() });
  #tools = h(".tools");
  node = h("header", {}, this.#controls, this.#searchBox, this.#tools);
  #drawn = "";
  #typingTimer = 0;

  /** @param {View} view */
  constructor(view) {
    this.#view = view;
  }

  /** @param {string} text */
  showSearch(text) {
    this.#searchBox.value = text;
  }

  draw() {
    const { t, theme, state, timeline, known, showsProject } = this.#view;
    const branches = [...known.branches.values()];
    const chosen = showsProject ? "" : state.session;
    const labels = branches.map((branch) => [branch.session, branchLabel(branch, t)]);
    const workspace = timeline?.workspace ?? "";
    // A needless redraw would close the chooser's open list.
    const contents = JSON.stringify([t.language, theme, workspace, chosen, labels]);
    if (contents === this.#drawn) return;
    this.#drawn = contents;

    this.#searchBox.placeholder = t("search");
    this.#searchBox.ariaLabel = t("search");
    const folderName = workspace.split(/[\\/]/).at(-1) ?? "";
    fill(
      this.#controls,
      h("strong", { title: workspace }, oneLine(folderName)),
      this.#sessionChooser([["", t("allSessions")], ...labels], chosen),
    );
    const showDeleted = () => this.#view.open({ deleted: "1" });
    fill(
      this.#tools,
      h("button", { "data-key": "deleted", onclick: showDeleted }, t("deletedFiles")),
      this.#lookButtons(),
    );
  }

  #searchAfterPause() {
    clearTimeout(this.#typingTimer);
    this.#typingTimer = setTimeout(() => this.#view.filter({ q: this.#searchBox.value }), TYPING_PAUSE_MS);
  }

  /**
   * @param {string[][]} labels each session, with its text
   * @param {string | undefined} chosen
   */
  #sessionChooser(labels, chosen) {
    const view = this.#view;
    const options = labels.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
    const chooser = h("select", { ariaLabel: view.t("session"), "data-key": "session" }, options);
    // The whole project keeps the session as the one on whose behalf an inherited turn is rewound.
    chooser.onchange = () =>
      view.filter(chooser.value ? { session: chooser.value, scope: undefined } : { scope: "project" });
    return chooser;
  }

  #lookButtons() {
    const { t, theme, options } = this.#view;
    const { onLook } = options;
    if (!onLook) return null;
    const switchLanguage = () => onLook({ language: t.language === "en" ? "zh-CN" : "en" });
    const switchTheme = () => onLook({ theme: theme === "dark" ? "light" : "dark" });
    const title = t("theme");
    return [
      h("button", { "data-key": "language", onclick: switchLanguage }, t("otherLanguage")),
      h("button", { title, ariaLabel: title, "data-key": "theme", onclick: switchTheme }, "◐"),
    ];
  }
}

/**
 * @param {Branch} branch
 * @param {Translator} t
 */
function branchLabel({ parent, title, host, archived }, t) {
  const words = [oneLine(title)];
  if (parent) words.unshift("↳");
  if (host) words.push(`· ${oneLine(host)}`);
  if (archived) words.push(`(${t("archived")})`);
  return words.filter(Boolean).join(" ");
}
