// Reading a plan's hunks, and finding among them the reverse of a hunk from a turn's diff.

/** A diff cuts very long lines, so only this much of each is compared. */
const COMPARED_CHARACTERS = 400;
/** How far a hunk may have moved and still be the same, if the lines around it are not. */
const NEAR_LINES = 10;
/** @type {Record<string, PatchLine["kind"]>} */
const KINDS = { " ": "same", "-": "removed", "+": "added" };

/**
 * The smallest parts that can be reversed by themselves.
 * @param {Change} change
 * @returns {Piece[]}
 */
export function piecesOf(change) {
  const hunks = (change.hunks ?? []).flatMap((hunk) => (hunk.parts.length > 0 ? hunk.parts : [hunk]));
  return hunks.map((hunk) => ({ ...hunk, lines: linesOf(hunk.patch) }));
}

/**
 * Lines are numbered as in the file now, so one that comes back has no number.
 * @param {string} patch
 */
function linesOf(patch) {
  /** @type {PatchLine[]} */
  const lines = [];
  let number = 0;
  for (const row of patch.split("\n")) {
    const kind = KINDS[row.charAt(0)];
    if (kind === "added") lines.push({ kind, number: null, text: row.slice(1) });
    else if (kind) lines.push({ kind, number: number++, text: row.slice(1) });
    else if (row.startsWith("@@")) number = Number.parseInt(row.slice("@@ -".length), 10);
    else if (row.startsWith("\\")) lines[lines.length - 1].lacksNewline = true;
  }
  return lines;
}

/**
 * The ids of the pieces that reverse a hunk, and whether they reverse all of it.
 * @param {DiffLine[]} hunk
 * @param {Piece[]} pieces
 */
export function reverseOf(hunk, pieces) {
  /** @type {Record<string, PatchLine["kind"]>} */
  const opposite = { same: "same", added: "removed", removed: "added" };
  const reversed = hunk
    .filter(({ kind }) => kind !== "hunk")
    .map((line) => ({ kind: opposite[line.kind], number: line.new, text: line.text }));
  const candidates = pieces.flatMap(({ id, lines }) => stretchesOf(lines).map((one) => ({ ...one, id })));
  const wanted = stretchesOf(reversed);
  /** @type {string[]} */
  const ids = [];
  for (const stretch of wanted) {
    const fitting = candidates.filter((other) => !ids.includes(other.id) && isSame(stretch, other));
    fitting.sort((first, second) => distance(stretch, first) - distance(stretch, second));
    if (fitting.length > 0) ids.push(fitting[0].id);
  }
  return { ids, isWhole: ids.length > 0 && ids.length === wanted.length };
}

/**
 * Each run of changed lines.
 * @param {PatchLine[]} lines
 * @returns {Stretch[]}
 */
function stretchesOf(lines) {
  const stretches = [];
  let start = 0;
  for (let end = 0; end <= lines.length; end += 1) {
    if (end < lines.length && lines[end].kind !== "same") continue;
    if (end > start) stretches.push(stretchIn(lines, start, end));
    start = end + 1;
  }
  return stretches;
}

/**
 * @param {PatchLine[]} lines
 * @param {number} start
 * @param {number} end
 * @returns {Stretch}
 */
function stretchIn(lines, start, end) {
  /** @param {PatchLine | undefined} line */
  const textOf = (line) => line && line.kind + line.text.replace(/\r?\n?$/, "").slice(0, COMPARED_CHARACTERS);
  return {
    // Sorted, since two diffs of one change may give its lines in different orders.
    changed: lines.slice(start, end).map(textOf).sort().join("\n"),
    above: textOf(lines[start - 1]),
    below: textOf(lines[end]),
    number: lines[start - 1]?.number ?? 0,
  };
}

/**
 * @param {Stretch} first
 * @param {Stretch} second
 */
function isSame(first, second) {
  const hasSameNeighbour = first.above === second.above || first.below === second.below;
  const isNear = Math.abs(first.number - second.number) <= NEAR_LINES;
  return first.changed === second.changed && (hasSameNeighbour || isNear);
}

/**
 * The lines around them count for more than the place, which later edits move.
 * @param {Stretch} first
 * @param {Stretch} second
 */
function distance(first, second) {
  const otherNeighbours = Number(first.above !== second.above) + Number(first.below !== second.below);
  return otherNeighbours * 1e9 + Math.abs(first.number - second.number);
}
