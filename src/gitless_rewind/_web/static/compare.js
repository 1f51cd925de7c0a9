// Two checkpoints: a tree of the files that differ, and one file's lines.
/** @import { View } from "./view.js" */
import { diffTable, fileHeading, loadDiffLibrary } from "./diff.js";
import { choice, fill, h, hint, keepingFocus, lineCounts, paged, problem, visible } from "./dom.js";

const MOST_FILES_UNFOLDED = 100;
const MOST_NAMES_IN_TOOLTIP = 20;
const STATUS_LETTERS = { added: "A", deleted: "D", modified: "M", renamed: "R", retyped: "T" };

/**
 * @typedef {object} Comparison
 * @property {Pick<ViewState, "from" | "to" | "session">} range What was asked for.
 * @property {Summary} summary
 */

export class ComparePane {
  #view;
  #root;
  #head = h(".range");
  #tree = h("nav.tree");
  #lines = h(".lines", { tabIndex: 0 });
  node = h("section.compare", {}, this.#head, h(".panes", {}, this.#tree, this.#lines));

  /** @type {Comparison | null} */
  #shown = null;
  /** Answers may come out of order. Only that of the latest update is shown. */
  #latestUpdate = 0;

  /**
   * @param {View} view
   * @param {ShadowRoot} root
   */
  constructor(view, root) {
    this.#view = view;
    this.#root = root;
  }

  /** Shows what the view's state names. `reload` asks for the files even if the range is the same. */
  async update({ reload = false } = {}) {
    const { t, state } = this.#view;
    this.#latestUpdate += 1;
    const thisUpdate = this.#latestUpdate;
    const isOutdated = () => thisUpdate !== this.#latestUpdate;
    this.node.classList.toggle("idle", !state.from);
    this.node.ariaLabel = t("changes");
    if (!state.from) {
      fill(this.#head, hint(t("pick")));
      return;
    }
    if (reload || this.#shown?.range.from !== state.from || this.#shown.range.to !== state.to) {
      this.#shown = null;
    }
    try {
      await this.#show(state, isOutdated);
    } catch (error) {
      if (!isOutdated()) fill(this.#shown ? this.#lines : this.#tree, problem(error));
    }
  }

  /**
   * @param {ViewState} state
   * @param {() => boolean} isOutdated
   */
  async #show({ from, to, session, path }, isOutdated) {
    const range = { from, to, session };
    let summary = this.#shown?.summary;
    if (!summary) {
      fill(this.#tree, hint(this.#view.t("loading")));
      fill(this.#lines);
      summary = await this.#view.api.get("summary", range);
      if (isOutdated()) return;
      this.#drawTree(summary, chosenFile(summary, path));
    }
    const comparison = { range, summary };
    this.#shown = comparison;
    keepingFocus(this.#root, () => this.#drawHead(comparison.summary));

    const file = chosenFile(summary, path);
    for (const button of this.#tree.querySelectorAll(".file")) {
      button.ariaCurrent = String(button.getAttribute("data-path") === file?.path);
    }
    const page = file ? await this.#pageOfLines(comparison, file, 0) : [];
    if (isOutdated()) return;
    fill(this.#lines, page);
    this.#lines.scrollTo(0, 0);
  }

  /** @param {Summary} summary */
  #drawHead({ from, to, totals, not_compared }) {
    const view = this.#view;
    const { t, state } = view;
    const newer = to ? view.describe(to) : t("workspace");
    /** @type {Child[]} */
    const parts = [
      h(".ends", {}, h("span", {}, view.describe(from)), "→", h("span", {}, newer)),
      h("span.stat", {}, t.files(totals.files), lineCounts(totals)),
    ];
    if (not_compared.length > 0) {
      const names = not_compared.slice(0, MOST_NAMES_IN_TOOLTIP).map(({ path }) => visible(path));
      parts.push(h("span.mark", { title: names.join("\n") }, t("notCompared", not_compared.length)));
    }
    if (to) {
      const onclick = () => view.choose({ to: null });
      parts.push(h("button", { "data-key": "workspace", onclick }, t("toWorkspace")));
    }
    const layouts = { unified: t("unified"), split: t("split") };
    parts.push(choice(t("layout"), layouts, state.layout ?? "unified", (layout) => view.choose({ layout })));
    fill(this.#head, parts);
  }

  /**
   * @param {Summary} summary
   * @param {FileChange} [chosen]
   */
  #drawTree({ files }, chosen) {
    if (!chosen) {
      fill(this.#tree, hint(this.#view.t("noChanges")));
      return;
    }
    fill(this.#tree, this.#folderList("", files, chosen.path, files.length <= MOST_FILES_UNFOLDED));
  }

  /**
   * @param {string} folder its path, ending with a slash; empty for the top
   * @param {FileChange[]} files all that are below it
   * @param {string} chosenPath
   * @param {boolean} unfoldsAll
   * @returns {HTMLElement}
   */
  #folderList(folder, files, chosenPath, unfoldsAll) {
    /** @param {[string, FileChange[]]} entry */
    const row = ([name, inside]) => {
      if (!name.endsWith("/")) return this.#fileRow(name, inside[0], chosenPath);
      const path = folder + name;
      const isOpen = unfoldsAll || chosenPath.startsWith(path);
      return folderRow(name, inside, isOpen, () => this.#folderList(path, inside, chosenPath, unfoldsAll));
    };
    return h("ul", {}, paged(entriesOf(folder, files), row, this.#view.t));
  }

  /**
   * @param {string} name
   * @param {FileChange} file
   * @param {string} chosenPath
   */
  #fileRow(name, file, chosenPath) {
    const { path, status } = file;
    const button = h(
      "button.file",
      {
        "data-path": path,
        title: visible(path),
        ariaCurrent: String(path === chosenPath),
        onclick: () => this.#view.choose({ path }),
      },
      h(`span.status.${status}`, { title: this.#view.t(status) }, STATUS_LETTERS[status]),
      h("span.name", {}, visible(name)),
      h("span.stat", {}, lineCounts(file)),
    );
    return h("li", {}, button);
  }

  /**
   * @param {Comparison} comparison
   * @param {FileChange} file
   * @param {number} offset
   * @returns {Promise<HTMLElement[]>}
   */
  async #pageOfLines(comparison, { path, old_path }, offset) {
    const { api, t, state } = this.#view;
    const { range, summary } = comparison;
    const request = api.get("file-diff", { ...range, path, old_path, offset });
    const [page] = await Promise.all([request, loadDiffLibrary()]);

    const parts = [];
    if (offset === 0) parts.push(fileHeading(path, page.file, t));
    if (page.lines.some((line) => line.cut)) {
      parts.push(h("p.warning", {}, t("longLines", `rewind diff ${summary.from} ${summary.to ?? ""}`)));
    }
    parts.push(diffTable(page, state.layout, t));
    if (page.next_offset) parts.push(this.#nextPageButton(comparison, page.file, page.next_offset));
    return parts;
  }

  /**
   * @param {Comparison} comparison
   * @param {FileChange} file
   * @param {number} offset
   */
  #nextPageButton(comparison, file, offset) {
    const button = h("button.link", {}, this.#view.t("cut"));
    button.onclick = async () => {
      try {
        const page = await this.#pageOfLines(comparison, file, offset);
        button.replaceWith(...page);
      } catch (error) {
        button.replaceWith(problem(error));
      }
    };
    return button;
  }
}

/**
 * @param {Summary} summary
 * @param {ViewState["path"]} path
 */
function chosenFile({ files }, path) {
  return files.find((file) => file.path === path) ?? files.at(0);
}

/**
 * Each name in a folder, with the files that it stands for. Folders come first, and end with a slash.
 * @param {string} folder
 * @param {FileChange[]} files
 */
function entriesOf(folder, files) {
  /** @type {Map<string, FileChange[]>} */
  const groups = new Map();
  for (const file of files) {
    const rest = file.path.slice(folder.length);
    const slash = rest.indexOf("/");
    const name = slash < 0 ? rest : rest.slice(0, slash + 1);
    const group = groups.get(name) ?? [];
    group.push(file);
    groups.set(name, group);
  }
  const folders = [...groups].filter(([name]) => name.endsWith("/"));
  const others = [...groups].filter(([name]) => !name.endsWith("/"));
  return [...folders, ...others];
}

/**
 * A folder's list is made when it is opened, so thousands of files cost nothing until then.
 * @param {string} name
 * @param {FileChange[]} files
 * @param {boolean} isOpen
 * @param {() => HTMLElement} makeList
 */
function folderRow(name, files, isOpen, makeList) {
  const totals = { added: 0, removed: 0 };
  for (const file of files) {
    totals.added += file.added ?? 0;
    totals.removed += file.removed ?? 0;
  }
  const stat = h("span.stat", {}, `(${files.length})`, lineCounts(totals));
  const details = h("details", {}, h("summary", {}, h("span.name", {}, visible(name)), stat));
  details.addEventListener("toggle", () => details.append(makeList()), { once: true });
  details.open = isOpen;
  return h("li", {}, details);
}
