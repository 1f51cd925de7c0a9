// A diff's files: its own as a tree, and below them those that are set apart.
/** @import { View } from "./view.js" */
import { h, lineCounts, paged, visible } from "./dom.js";

const MOST_FILES_UNFOLDED = 100;
const STATUS_LETTERS = { added: "A", deleted: "D", modified: "M", renamed: "R", retyped: "T" };

/**
 * @param {View} view
 * @param {Summary} summary
 * @returns {Child}
 */
export function fileTree(view, summary) {
  const { own, ...apart } = groupsOf(summary);
  const chosen = chosenItem(summary, view.state);
  const unfoldsAll = own.length <= MOST_FILES_UNFOLDED;

  /**
   * @param {string} name
   * @param {Item} item
   */
  const fileRow = (name, item) => h("li", {}, fileButton(view, name, item, isSame(item, chosen)));

  /**
   * @param {string} folder its path, ending with a slash; empty for the top
   * @param {Item[]} items all that are below it
   * @returns {HTMLElement}
   */
  function folderList(folder, items) {
    /** @param {[string, Item[]]} entry */
    const row = ([name, inside]) => {
      if (!name.endsWith("/")) return fileRow(name, inside[0]);
      const path = folder + name;
      const isOpen = unfoldsAll || Boolean(chosen?.path.startsWith(path));
      return folderRow(name, inside, isOpen, () => folderList(path, inside));
    };
    return h("ul", {}, paged(entriesOf(folder, items), row, view.t));
  }

  const groups = Object.entries(apart).map(([key, items]) => {
    if (items.length === 0) return null;
    const rows = paged(items, (item) => fileRow(item.path, item), view.t);
    return h(`section.apart.${key}`, {}, h("h4", {}, view.t(key)), h("ul", {}, rows));
  });
  return [own.length > 0 ? folderList("", own) : null, groups];
}

/**
 * The file that the state names, or else one that the search matches, or else the first.
 * Someone else's is never shown unasked, or it would look like the turn's.
 * @param {Summary} summary
 * @param {ViewState} state
 * @returns {Item | undefined}
 */
export function chosenItem(summary, { path, meanwhile, q }) {
  const groups = groupsOf(summary);
  const own = [...groups.own, ...groups.notShown];
  const named = (meanwhile ? groups.meanwhile : own)
    .concat(groups.uncertain)
    .find((item) => item.path === path);
  const text = (q ?? "").trim().toLowerCase().replace(/^\.\//, "");
  /** @param {string | null | undefined} name */
  const matches = (name) =>
    name && (name.toLowerCase().includes(text) || text.endsWith(`/${name.toLowerCase()}`));
  const hits = [...own, ...groups.uncertain];
  const hit = text ? hits.find((item) => matches(item.path) || matches(item.file?.old_path)) : undefined;
  // All that a turn did is in doubt until it is heard from again.
  const unconfirmed = summary.to === null ? groups.uncertain.at(0) : undefined;
  return named ?? hit ?? own.at(0) ?? unconfirmed;
}

/**
 * @param {HTMLElement} tree
 * @param {Item} [item]
 */
export function markChosenFile(tree, item) {
  for (const button of tree.querySelectorAll(".file")) {
    button.ariaCurrent = String(Boolean(item) && button.getAttribute("data-key") === keyOf(item));
  }
}

/**
 * Each key is also that of the group's heading.
 * @param {Summary} summary
 * @returns {Record<"own" | "notShown" | "uncertain" | "meanwhile", Item[]>}
 */
function groupsOf({ files, not_compared, meanwhile = [] }) {
  const others = meanwhile.map((other) => ({ path: other.file.path, file: other.file, other }));
  const uncertain = others.filter(({ other }) => other.mixed);
  const listed = new Set(uncertain.map(({ path }) => path));
  return {
    own: files.map((file) => ({ path: file.path, file })),
    notShown: not_compared.filter(({ path }) => !listed.has(path)),
    uncertain,
    meanwhile: others.filter(({ other }) => !other.mixed),
  };
}

/** @param {Item} [item] */
function keyOf(item) {
  return `${item?.other ? "others" : "own"} ${item?.path}`;
}

/**
 * @param {Item} one
 * @param {Item} [other]
 */
function isSame(one, other) {
  return Boolean(other) && keyOf(one) === keyOf(other);
}

/**
 * @param {View} view
 * @param {string} name
 * @param {Item} item
 * @param {boolean} isChosen
 */
function fileButton(view, name, item, isChosen) {
  const { path, file, other } = item;
  const status = file?.status;
  return h(
    "button.file",
    {
      "data-key": keyOf(item),
      title: visible(path),
      ariaCurrent: String(isChosen),
      onclick: () => view.choose({ path, meanwhile: other ? "1" : undefined }),
    },
    status
      ? h(`span.status.${status}`, { title: view.t(status) }, STATUS_LETTERS[status])
      : h("span.status", {}, "·"),
    h("span.name", {}, visible(name)),
    file && h("span.stat", {}, lineCounts(file)),
  );
}

/**
 * Each name in a folder, with the files that it stands for. Folders come first, and end with a slash.
 * @param {string} folder
 * @param {Item[]} items
 */
function entriesOf(folder, items) {
  /** @type {Map<string, Item[]>} */
  const groups = new Map();
  for (const item of items) {
    const rest = item.path.slice(folder.length);
    const slash = rest.indexOf("/");
    const name = slash < 0 ? rest : rest.slice(0, slash + 1);
    const group = groups.get(name) ?? [];
    group.push(item);
    groups.set(name, group);
  }
  const folders = [...groups].filter(([name]) => name.endsWith("/"));
  const others = [...groups].filter(([name]) => !name.endsWith("/"));
  return [...folders, ...others];
}

/**
 * A folder's list is made when it is opened, so thousands of files cost nothing until then.
 * @param {string} name
 * @param {Item[]} items
 * @param {boolean} isOpen
 * @param {() => HTMLElement} makeList
 */
function folderRow(name, items, isOpen, makeList) {
  const totals = { added: 0, removed: 0 };
  for (const { file } of items) {
    totals.added += file?.added ?? 0;
    totals.removed += file?.removed ?? 0;
  }
  const stat = h("span.stat", {}, `(${items.length})`, lineCounts(totals));
  const summary = h("summary", {}, h("span.name", {}, visible(name)), stat);
  const details = h("details", { open: isOpen }, summary, isOpen ? makeList() : null);
  if (!isOpen) details.addEventListener("toggle", () => details.append(makeList()), { once: true });
  return h("li", {}, details);
}
