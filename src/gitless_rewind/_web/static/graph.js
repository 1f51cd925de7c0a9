// Lays a timeline out as rows, newest first, and gives each session a lane.
const MOST_LANES = 8;
const COLOURS = 8;

/**
 * @typedef {object} Row A checkpoint or a marker.
 * @property {string} session
 * @property {Checkpoint} [record]
 * @property {Checkpoint[]} later A turn's steps and its end.
 * @property {Marker} [marker]
 * @property {string} [joins] The session from whose lane this one forks here.
 */

/**
 * @typedef {object} Span A session's line, from its top row to its bottom row.
 * @property {number} top
 * @property {number} bottom
 * @property {number} lane
 */

/** @typedef {ReturnType<typeof layOut>} Layout */

/** @param {Timeline} timeline */
export function layOut({ records, branches, markers, more }) {
  const rows = checkpointRows(records);
  for (const marker of markers) placeMarker(rows, marker, more);
  const spans = sessionSpans(rows);
  const lanes = assignLanes([...spans.values()]);

  // By id, so that colours stay put as new turns arrive.
  const order = branches.map((branch) => branch.session).sort();
  /** @param {string} session */
  const colourOf = (session) => `c${Math.max(order.indexOf(session), 0) % COLOURS}`;
  return { rows, spans, lanes, colourOf };
}

/** @param {Checkpoint[]} records oldest first */
function checkpointRows(records) {
  /** @type {Map<string, Row>} */
  const turns = new Map();
  /** @type {Row[]} */
  const rows = [];
  for (const record of records) {
    const key = `${record.turn} ${record.session}`;
    if (record.kind === "step" || record.kind === "end") {
      turns.get(key)?.later.push(record);
      continue;
    }
    const row = { session: record.session, record, later: [] };
    rows.push(row);
    if (record.kind === "turn") turns.set(key, row);
  }
  return rows.reverse();
}

/**
 * @param {Row[]} rows
 * @param {Marker} marker
 * @param {boolean} hasOlder whether older checkpoints were left out
 */
function placeMarker(rows, marker, hasOlder) {
  const row = { session: marker.to, marker, later: [] };
  const isFork = marker.kind === "fork";
  const point = rows.findIndex(
    ({ record, later }) => record?.id === marker.at || later.some(({ id }) => id === marker.at),
  );
  if (isFork && point >= 0 && rows[point].session !== marker.to) {
    // A fork from before a turn leaves below that turn's row; one from its end, above.
    const isBeforeTurn = rows[point].record?.id === marker.at;
    rows.splice(isBeforeTurn ? point + 1 : point, 0, { ...row, joins: rows[point].session });
  } else if (!hasOlder || rows.some(({ session }) => session === marker.from)) {
    rows.splice(startOfSession(rows, marker), 0, { ...row, joins: isFork ? marker.from : undefined });
  }
}

/**
 * Below the new session's oldest row or, if it has none, above its parent's newest.
 * @param {Row[]} rows
 * @param {Marker} marker
 */
function startOfSession(rows, marker) {
  const oldestOwn = rows.findLastIndex(({ session }) => session === marker.to);
  if (oldestOwn >= 0) return oldestOwn + 1;
  const newestOfParent = rows.findIndex(({ session }) => session === marker.from);
  return Math.max(newestOfParent, 0);
}

/** @param {Row[]} rows */
function sessionSpans(rows) {
  /** @type {Map<string, Span>} */
  const spans = new Map();
  for (const [place, row] of rows.entries()) {
    for (const session of [row.session, row.joins]) {
      if (!session) continue;
      const top = spans.get(session)?.top ?? place;
      spans.set(session, { top, bottom: place, lane: 0 });
    }
  }
  return spans;
}

/**
 * Gives each span, oldest first, the first lane that is free. Returns how many lanes that took.
 * @param {Span[]} spans
 */
function assignLanes(spans) {
  /** @type {number[]} */
  const topOfLane = [];
  spans.sort((one, other) => other.bottom - one.bottom || other.top - one.top);
  for (const span of spans) {
    const free = topOfLane.findIndex((top) => top > span.bottom);
    span.lane = Math.min(free < 0 ? topOfLane.length : free, MOST_LANES - 1);
    topOfLane[span.lane] = span.top;
  }
  return topOfLane.length;
}
