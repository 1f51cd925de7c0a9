import { counts, fill, h, oneLine } from "./dom.js";
import { layOut } from "./graph.js";

const LANE_WIDTH = 16;

export function createTimeline(view) {
  const totals = new Map();
  const opened = new Set();
  // Lines are counted only for the turns that come into sight.
  const sight = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      sight.unobserve(target);
      const { from, to } = target.dataset;
      if (!totals.has(from + to)) totals.set(from + to, view.api.get("summary", { from, to, totals: true }));
      const show = (summary) => fill(target, view.t.files(summary.totals.files), counts(summary.totals));
      totals.get(from + to).then(show, () => totals.delete(from + to));
    }
  });

  function actions(record) {
    const { t, state } = view;
    const end = (name, title) =>
      h("button", { title, "aria-pressed": state[name] === record.id, "data-key": name + record.id, onclick: () => view.choose({ [name]: record.id }) }, t(name));
    const rewind = { title: t(record.kind === "turn" ? "before" : "rewindHere"), "data-key": `rewind${record.id}`, onclick: () => view.rewind(record) };
    return isUsable(record) && h(".actions", {}, end("from", t("setFrom")), end("to", t("setTo")), h("button", rewind, t("rewind")));
  }

  function checkpoint({ record, later }, branch, colour, namesSession) {
    const { t, state } = view;
    const last = later.at(-1);
    const range = { from: record.id, to: last?.id };
    const stat = last && isUsable(record) && h("span.stat", { "data-from": range.from, "data-to": range.to });
    if (stat) sight.observe(stat);
    const isOpen = record.kind === "turn" && isUsable(record) && !later.some((one) => one.kind === "end");
    const marks = [record.kind !== "turn" && record.kind, record.condition !== "whole" && record.condition, isOpen && "open", branch?.archived && "archived", branch?.side && "side"];
    const toggle = ({ target }) => (target.open ? opened.add(record.id) : opened.delete(record.id));
    const step = (one) => h("li", {}, h("span", {}, `${t(one.kind)} ${oneLine(one.tool ?? "")}`), actions(one));
    const title = { title: record.label, disabled: !isUsable(record), "data-key": `row${record.id}`, onclick: () => view.choose(range) };
    return h(
      `.entry.${state.from === record.id ? "chosen" : ""}`,
      { "data-id": record.id },
      h("button.title", title, oneLine(record.label) || t("noLabel")),
      h(
        ".meta",
        {},
        namesSession && h(`span.session.${colour}`, { title: record.session }, oneLine(branch?.title ?? record.session)),
        [record.turn && t("turn", record.turn), record.host && oneLine(record.host), t.time(record.time)].filter(Boolean).map((text) => h("span", {}, text)),
        stat,
        marks.filter(Boolean).map((mark) => h(`span.mark.${mark}`, {}, t(mark))),
      ),
      h(".foot", {}, last && h("details", { open: opened.has(record.id), ontoggle: toggle }, h("summary", { "data-key": `steps${record.id}` }, `${t("steps")} (${later.length})`), h("ol.steps", {}, later.map(step))), actions(record)),
    );
  }

  return function render(timeline) {
    const { rows, spans, colour, lanes } = layOut(timeline);
    const branches = new Map(timeline.branches.map((branch) => [branch.session, branch]));
    sight.disconnect();
    const item = (row, place) => {
      const parent = row.marker && oneLine(branches.get(row.marker.from)?.title ?? row.marker.from);
      const body = row.marker
        ? h(`.entry.marker.${row.marker.kind}.${colour(row.session)}`, {}, view.t(row.marker.kind, parent))
        : checkpoint(row, branches.get(row.session), colour(row.session), branches.size > 1);
      return h(`li.row.${row.record?.condition ?? ""}`, {}, gutter(row, place, spans, colour, lanes), body);
    };
    const older = timeline.more && h("li", {}, h("button.link", { "data-key": "older", onclick: view.showOlder }, view.t("older")));
    return rows.length ? h("ol.rows", {}, rows.map(item), older) : h("p.hint", {}, view.t(view.state.q ? "noMatch" : "empty"));
  };
}

const isUsable = (record) => ["whole", "partial"].includes(record.condition);

function gutter(row, place, spans, colour, lanes) {
  const at = (selector, lane, width) => {
    const node = h(selector);
    Object.assign(node.style, { left: `${lane * LANE_WIDTH + 14}px` }, width && { width: `${width * LANE_WIDTH + 2}px` });
    return node;
  };
  const parts = [];
  for (const [session, { top, bottom, lane }] of spans) {
    const isBend = session === row.session && row.joins;
    if (top < place && place <= bottom && !isBend) parts.push(at(`.line.up.${colour(session)}`, lane));
    if (top <= place && place < bottom) parts.push(at(`.line.down.${colour(session)}`, lane));
  }
  const own = spans.get(row.session).lane;
  if (row.joins) {
    const parent = spans.get(row.joins).lane;
    parts.push(at(`.bend.${own > parent ? "right" : "left"}.${colour(row.session)}`, Math.min(own, parent), Math.abs(own - parent)));
    parts.push(at(`.dot.joint.${colour(row.joins)}`, parent));
  } else parts.push(at(`.dot.${row.record?.kind ?? "missing"}.${colour(row.session)}`, own));
  const node = h(".gutter", { "aria-hidden": true }, parts);
  node.style.width = `${lanes * LANE_WIDTH + 12}px`;
  return node;
}
