// Lays a timeline out as rows, newest first, and gives each session a lane.
const MOST_LANES = 8;

export function layOut({ records, branches, markers, more }) {
  const turns = new Map();
  const rows = [];
  for (const record of records) {
    const key = `${record.turn} ${record.session}`;
    if (record.kind === "step" || record.kind === "end") turns.get(key)?.later.push(record);
    else rows.unshift({ session: record.session, record, later: [] });
    if (record.kind === "turn") turns.set(key, rows[0]);
  }
  for (const marker of markers) placeMarker(rows, marker, more);

  const spans = new Map();
  rows.forEach((row, place) => {
    for (const session of [row.session, row.joins].filter(Boolean)) spans.set(session, { top: spans.get(session)?.top ?? place, bottom: place });
  });
  const busyUntil = [];
  for (const span of [...spans.values()].sort((one, other) => other.bottom - one.bottom || other.top - one.top)) {
    const free = busyUntil.findIndex((top) => top > span.bottom);
    span.lane = Math.min(free < 0 ? busyUntil.length : free, MOST_LANES - 1);
    busyUntil[span.lane] = span.top;
  }
  // By id, so that colours stay put as new turns arrive.
  const order = branches.map((branch) => branch.session).sort();
  const colour = (session) => `c${Math.max(order.indexOf(session), 0) % 8}`;
  return { rows, spans, colour, lanes: busyUntil.length };
}

function placeMarker(rows, marker, more) {
  const point = rows.findIndex((row) => [row.record, ...(row.later ?? [])].some((record) => record?.id === marker.at));
  const oldestOwn = rows.findLastIndex((row) => row.session === marker.to);
  const row = { session: marker.to, marker };
  if (marker.kind === "fork" && point >= 0 && rows[point].session !== marker.to) {
    // A fork from before a turn leaves below that turn's row; one from its end, above.
    rows.splice(point + (rows[point].record.id === marker.at), 0, { ...row, joins: rows[point].session });
  } else if (!more || rows.some((other) => other.session === marker.from)) {
    const parent = rows.findIndex((other, place) => place > oldestOwn && other.session === marker.from);
    const place = oldestOwn >= 0 ? oldestOwn + 1 : Math.max(parent, 0);
    rows.splice(place, 0, { ...row, joins: marker.kind === "fork" ? marker.from : null });
  }
}
