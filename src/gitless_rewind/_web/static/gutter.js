// Draws the graph beside one row of the timeline.
/** @import { Layout, Row } from "./graph.js" */
import { h } from "./dom.js";

const LANE_WIDTH = 16;

/**
 * @param {Row} row
 * @param {number} place the row's index
 * @param {Layout} layout
 */
export function gutter(row, place, layout) {
  const node = h(".gutter", { "aria-hidden": true }, lines(row, place, layout), dotOrBend(row, layout));
  node.style.width = `${layout.lanes * LANE_WIDTH + 12}px`;
  return node;
}

/**
 * @param {Row} row
 * @param {number} place
 * @param {Layout} layout
 */
function lines(row, place, { spans, colourOf }) {
  const parts = [];
  for (const [session, { top, bottom, lane }] of spans) {
    if (place < top || place > bottom) continue;
    const bendsHere = session === row.session && Boolean(row.joins);
    if (place > top && !bendsHere) parts.push(inLane(`.line.up.${colourOf(session)}`, lane));
    if (place < bottom) parts.push(inLane(`.line.down.${colourOf(session)}`, lane));
  }
  return parts;
}

/**
 * @param {Row} row
 * @param {Layout} layout
 */
function dotOrBend(row, { spans, colourOf }) {
  const colour = colourOf(row.session);
  const lane = spans.get(row.session)?.lane ?? 0;
  if (!row.joins) return inLane(`.dot.${row.record?.kind ?? "missing"}.${colour}`, lane);

  const parentLane = spans.get(row.joins)?.lane ?? 0;
  const side = lane > parentLane ? "right" : "left";
  const bend = inLane(`.bend.${side}.${colour}`, Math.min(lane, parentLane));
  if (lane !== parentLane) bend.style.width = `${Math.abs(lane - parentLane) * LANE_WIDTH + 2}px`;
  return [bend, inLane(`.dot.joint.${colourOf(row.joins)}`, parentLane)];
}

/**
 * @param {`.${string}`} classes
 * @param {number} lane
 */
function inLane(classes, lane) {
  const node = h(classes);
  node.style.left = `${lane * LANE_WIDTH + 14}px`;
  return node;
}
