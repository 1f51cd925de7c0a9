// The list of changes, each with its tick and its lines.
/** @import { RewindDialog } from "../dialog.js" */
import { h, problem, visible } from "../dom.js";
import { explain } from "../messages.js";
import { keyOf } from "./draft.js";
import { checkbox, firstOf, list } from "./widgets.js";

const LONGEST_LINE = 2000;
const SIGNS = { same: " ", removed: "−", added: "+" };

/** @param {RewindDialog} dialog */
export function changesSection(dialog) {
  const { t } = dialog;
  const { selection } = dialog.draft;
  const { changes } = selection;
  if (changes.length === 0) return null;
  const ticked = selection.ticked();
  const deletions = ticked.filter(({ action }) => action === "delete").length;
  const heading = h(
    "h3",
    {},
    t("willChange", { ticked: ticked.length, total: changes.length }),
    deletions > 0 ? h("span.delete", {}, t("deletions", deletions)) : null,
  );
  /** @param {boolean} isTicked */
  const setAll = (isTicked) => {
    selection.setAll(isTicked);
    dialog.draw();
  };
  const state = tickState(selection.isEverything(), ticked.length > 0);
  const allBox = changes.length > 1 ? checkbox("all", state, setAll, t("chooseAll")) : null;
  const rows = list(dialog, "changes", changes, (change) => changeRow(dialog, change));
  return h("section", {}, h(".spread", {}, heading, allBox), rows);
}

/**
 * @param {boolean} isWhole
 * @param {boolean} isTicked
 */
function tickState(isWhole, isTicked) {
  return isWhole || (isTicked ? "mixed" : false);
}

/**
 * @param {RewindDialog} dialog
 * @param {Change} change
 */
function changeRow(dialog, change) {
  const { t, draft } = dialog;
  const { selection } = draft;
  const { path, action } = change;
  /** @param {boolean} isTicked */
  const onChange = (isTicked) => {
    selection.set(change, isTicked);
    dialog.draw();
  };
  const label = [
    h(`span.action.${action}`, {}, t(`do-${action}`)),
    " ",
    h("code", {}, visible(path)),
    selection.newcomers.has(change.id) ? h("span.mark.fresh", {}, t("fresh")) : null,
  ];
  const state = tickState(selection.isWhole(change), selection.isTicked(change));
  const box = checkbox(`file ${path}`, state, onChange, label);
  if (path.endsWith("/")) return h("li.change", {}, box);

  const pieces = draft.unfolded.get(keyOf(change));
  const onclick = () => (pieces ? draft.fold(change) : draft.unfold(change));
  const properties = { ariaExpanded: String(Boolean(pieces)), "data-key": `lines ${path}`, onclick };
  const toggle = h("button.unfold", properties, t("showLines"));
  return h("li.change", {}, h(".spread", {}, box, toggle), pieces ? linesOf(dialog, change, pieces) : null);
}

/**
 * @param {RewindDialog} dialog
 * @param {Change} change
 * @param {Piece[] | "loading" | Error} pieces
 */
function linesOf(dialog, change, pieces) {
  const { t } = dialog;
  if (pieces === "loading") return h("p.why", {}, t("loading"));
  if (pieces instanceof Error) return problem(explain(pieces, t.language));
  const { rows, more } = firstOf(dialog, keyOf(change), pieces, (piece) => {
    const isSpared = !dialog.draft.selection.hasHunk(change, piece.id);
    const box = pieces.length > 1 ? hunkBox(dialog, change, pieces, piece) : null;
    return h(isSpared ? ".piece.spared" : ".piece", {}, box, pieceBody(dialog, change, piece));
  });
  return [rows, more];
}

/**
 * @param {RewindDialog} dialog
 * @param {Change} change
 * @param {Piece[]} pieces
 * @param {Piece} piece
 */
function hunkBox(dialog, change, pieces, piece) {
  const { selection } = dialog.draft;
  /** @param {boolean} isTicked */
  const onChange = (isTicked) => {
    const ids = pieces.map(({ id }) => id);
    const ticked = ids.filter((id) => (id === piece.id ? isTicked : selection.hasHunk(change, id)));
    selection.setHunks(change, ticked, ids.length);
    dialog.draw();
  };
  const label = dialog.t("hunk", { place: pieces.indexOf(piece) + 1, total: pieces.length });
  return checkbox(`hunk ${piece.id}`, selection.hasHunk(change, piece.id), onChange, label);
}

/**
 * @param {RewindDialog} dialog
 * @param {Change} change
 * @param {Piece} piece
 */
function pieceBody(dialog, change, piece) {
  const { t } = dialog;
  const meaning = piece.description_code ?? undefined;
  if (meaning?.code === "hunk-in-reserve") {
    const onclick = () => dialog.draft.unfold(change, true);
    const button = h("button.link", { "data-key": `reveal ${change.path}`, onclick }, t("reveal"));
    return h("p.why", {}, t("inReserve"), button);
  }
  if (piece.lines.length === 0) return h("p.why", {}, t.message(piece.description, meaning));
  const { rows, more } = firstOf(dialog, piece.id, piece.lines, (line) => lineRow(line, t));
  return [h(".patch", {}, rows), more];
}

/**
 * @param {PatchLine} line
 * @param {DialogTranslator} t
 */
function lineRow({ kind, number, text, lacksNewline }, t) {
  const isCut = text.length > LONGEST_LINE;
  // Half of a character must not be left at the cut.
  const shown = isCut ? `${text.slice(0, LONGEST_LINE).replace(/[\ud800-\udbff]$/, "")}…` : text;
  const note = lacksNewline && kind !== "same" ? h("span.why", {}, ` ⟨${t("noNewline")}⟩`) : null;
  return h(
    `.patch-line.is-${kind}`,
    {},
    h("span.number", {}, String(number ?? "")),
    h("span.sign", {}, SIGNS[kind]),
    h("span.text", {}, visible(shown.replace(/\r$/, "")), note),
  );
}
