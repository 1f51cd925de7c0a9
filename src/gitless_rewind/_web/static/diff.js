// One file's differences. The vendored diff2html draws the lines.
import { h, visible } from "./dom.js";

const LINK_MODE = "120000";
const LINE_STYLES = {
  same: { type: "context", prefix: " " },
  added: { type: "insert", prefix: "+" },
  removed: { type: "delete", prefix: "-" },
};

/** @type {Promise<unknown> | undefined} */
let loading;

/** Loads diff2html, the first time. It must have loaded before `diffTable` is called. */
export function loadDiffLibrary() {
  loading ??= new Promise((resolve, reject) => {
    const src = new URL("vendor/diff2html.min.js", import.meta.url).href;
    const onerror = () => reject(new Error(`${src} did not load`));
    document.head.append(h("script", { src, onload: resolve, onerror }));
  });
  return loading;
}

/**
 * What kind of change it is.
 * @param {FileChange} file
 * @param {Translator} t
 */
export function fileMarks(file, t) {
  const { status, old_path, old_mode, new_mode } = file;
  const notes = [status === "renamed" ? t("renamedFrom", visible(old_path ?? "")) : t(status)];
  if (isLink(file)) notes.push(t("link"));
  if (status !== "retyped" && old_mode && new_mode && old_mode !== new_mode) {
    // The first two digits are the file's type.
    notes.push(t("mode", `${old_mode.slice(2)} → ${new_mode.slice(2)}`));
  }
  if (file.binary) notes.push(t("binary"));
  return notes.map((note) => h("span.mark", {}, note));
}

/**
 * @param {FileDiff} page
 * @param {ViewState["layout"]} layout
 * @param {Translator} t
 */
export function diffTable(page, layout, t) {
  const table = h(".table");
  if (page.lines.length === 0) return table;
  const file = {
    oldName: "file",
    newName: "file",
    language: "",
    addedLines: 0,
    deletedLines: 0,
    isCombined: false,
    isGitDiff: true,
    blocks: blocksOf(page, t),
  };
  const outputFormat = layout === "split" ? "side-by-side" : "line-by-line";
  // The one place where markup is set. diff2html escapes each line, and is given no name.
  table.innerHTML = Diff2Html.html([file], { drawFileList: false, matching: "lines", outputFormat });
  return table;
}

/**
 * Gives each hunk that is wholly on this page a button in its heading.
 * @param {HTMLElement} table
 * @param {FileDiff} page
 * @param {string} text
 * @param {(hunk: DiffLine[]) => void} onClick
 */
export function addHunkButtons(table, { lines, next_offset }, text, onClick) {
  const starts = [...lines.keys()].filter((place) => place === 0 || lines[place].kind === "hunk");
  // Side by side, the headings of the left half come first.
  const headings = table.querySelectorAll("td.d2h-info > div");
  for (const [number, start] of starts.entries()) {
    const end = starts.at(number + 1);
    const isWhole = lines[start].kind === "hunk" && (end !== undefined || !next_offset);
    const onclick = () => onClick(lines.slice(start + 1, end));
    if (isWhole) headings[number].append(h("button.link.hunk", { onclick }, text));
  }
}

/**
 * The hunks, in diff2html's form.
 * @param {FileDiff} page
 * @param {Translator} t
 */
function blocksOf({ file, lines }, t) {
  /** @type {{ header: string, lines: object[] }[]} */
  const blocks = [];
  for (const line of lines) {
    if (line.kind === "hunk") {
      blocks.push({ header: t("fromLine", line.new), lines: [] });
      continue;
    }
    // A later page may begin in the middle of a hunk.
    if (blocks.length === 0) blocks.push({ header: "…", lines: [] });
    const { type, prefix } = LINE_STYLES[line.kind];
    blocks[blocks.length - 1].lines.push({
      type,
      content: prefix + textOf(line) + endingOf(line, file, t),
      oldNumber: line.old ?? undefined,
      newNumber: line.new ?? undefined,
    });
  }
  return blocks;
}

/**
 * A changed line shows its carriage return, which may be all that changed.
 * @param {DiffLine} line
 */
function textOf({ kind, text }) {
  const carriageReturn = kind === "same" ? "" : "␍";
  return visible(text.replace(/\r\n$/, carriageReturn).replace(/\n$/, ""));
}

/**
 * @param {DiffLine} line
 * @param {FileChange} file
 * @param {Translator} t
 */
function endingOf(line, file, t) {
  if (line.cut) return " …";
  if (line.text.endsWith("\n") || isLink(file)) return "";
  return `  ⟨${t("noNewline")}⟩`;
}

/** @param {FileChange} file */
function isLink({ old_mode, new_mode }) {
  return old_mode === LINK_MODE || new_mode === LINK_MODE;
}
