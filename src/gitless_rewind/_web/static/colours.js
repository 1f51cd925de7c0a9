// Puts syntax colours on the lines that diff2html has drawn. Its marks on changed words stay.
import { h, visible } from "./dom.js";

const CELLS = {
  same: ".d2h-cntx:not(.d2h-emptyplaceholder) .d2h-code-line-ctn",
  added: ".d2h-ins .d2h-code-line-ctn",
  removed: ".d2h-del .d2h-code-line-ctn",
};

/**
 * @param {HTMLElement} table
 * @param {DiffLine[]} lines
 * @param {Token[][]} pieces each line's
 */
export function paintLines(table, lines, pieces) {
  for (const [kind, selector] of Object.entries(CELLS)) {
    const ofKind = pieces.filter((_, place) => lines[place]?.kind === kind);
    // Side by side, the unchanged lines come twice.
    for (const [place, cell] of [...table.querySelectorAll(selector)].entries()) {
      paintLine(cell, ofKind[place % ofKind.length] ?? []);
    }
  }
}

/**
 * @param {Element} cell
 * @param {Token[]} pieces
 */
function paintLine(cell, pieces) {
  const shown = pieces.map(([kind, text]) => ({ kind, text: visible(text) }));
  // The file may have changed between the two answers.
  if (!cell.textContent?.startsWith(shown.map(({ text }) => text).join(""))) return;
  for (const node of textNodes(cell)) {
    if (shown.length > 0) node.replaceWith(...take(shown, node.data));
  }
}

/**
 * A text as coloured parts. It uses up as much of the pieces as it is long.
 * @param {{ kind: string, text: string }[]} pieces
 * @param {string} text
 */
function take(pieces, text) {
  const parts = [];
  let rest = text;
  while (rest && pieces.length > 0) {
    const [piece] = pieces;
    const part = rest.slice(0, piece.text.length);
    parts.push(piece.kind ? h(`span.token-${piece.kind}`, {}, part) : part);
    rest = rest.slice(part.length);
    piece.text = piece.text.slice(part.length);
    if (!piece.text) pieces.shift();
  }
  return [...parts, rest];
}

/**
 * @param {Node} node
 * @returns {Text[]}
 */
function textNodes(node) {
  return node instanceof Text ? [node] : [...node.childNodes].flatMap(textNodes);
}
