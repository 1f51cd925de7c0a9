// The list of turns and other checkpoints.
/** @import { Layout, Row } from "./graph.js" */
/** @import { View } from "./view.js" */
import { fill, h, hint, lineCounts, oneLine } from "./dom.js";
import { layOut } from "./graph.js";
import { gutter } from "./gutter.js";

export class TimelineList {
  #view;
  /** @type {Map<string, Branch>} */
  #branches = new Map();
  /** @type {Map<string, Promise<Summary>>} */
  #totals = new Map();
  /** @type {Set<string>} The turns whose steps are unfolded. */
  #unfolded = new Set();
  // Lines are counted only for the turns that come into sight.
  #sight = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) this.#showTotals(target);
    }
  });

  /** @param {View} view */
  constructor(view) {
    this.#view = view;
  }

  /** @param {Timeline} timeline */
  render(timeline) {
    const { t, state } = this.#view;
    const layout = layOut(timeline);
    this.#branches = new Map(timeline.branches.map((branch) => [branch.session, branch]));
    this.#sight.disconnect();
    if (layout.rows.length === 0) return hint(t(state.q ? "noMatch" : "empty"));

    const items = layout.rows.map((row, place) => this.#item(row, place, layout));
    if (timeline.more) {
      const onclick = () => this.#view.showOlder();
      items.push(h("li", {}, h("button.link", { "data-key": "older", onclick }, t("older"))));
    }
    return h("ol.rows", {}, items);
  }

  /**
   * @param {Row} row
   * @param {number} place
   * @param {Layout} layout
   */
  #item(row, place, layout) {
    const colour = layout.colourOf(row.session);
    const item = h(`li.row.${row.record?.condition ?? ""}`, {}, gutter(row, place, layout));
    if (row.marker) item.append(this.#marker(row.marker, colour));
    if (row.record) item.append(this.#checkpoint(row.record, row.later, colour));
    return item;
  }

  /**
   * @param {Marker} marker
   * @param {string} colour
   */
  #marker({ kind, from }, colour) {
    return h(`.entry.marker.${kind}.${colour}`, {}, this.#view.t(kind, this.#titleOf(from)));
  }

  /** @param {string} session */
  #titleOf(session) {
    return oneLine(this.#branches.get(session)?.title ?? session);
  }

  /**
   * @param {Checkpoint} record
   * @param {Checkpoint[]} later
   * @param {string} colour
   */
  #checkpoint(record, later, colour) {
    const { t, state } = this.#view;
    const title = h(
      "button.title",
      {
        title: record.label,
        disabled: !isUsable(record),
        "data-key": `row${record.id}`,
        onclick: () => this.#view.choose({ from: record.id, to: later.at(-1)?.id }),
      },
      oneLine(record.label) || t("noLabel"),
    );
    const marks = marksOf(record, later, this.#branches.get(record.session));
    const meta = h(
      ".meta",
      {},
      this.#facts(record, colour),
      this.#placeForTotals(record, later),
      marks.map((mark) => h(`span.mark.${mark}`, {}, t(mark))),
    );
    const foot = h(".foot", {}, this.#steps(record, later), this.#actions(record));
    const classes = state.from === record.id ? ".entry.chosen" : ".entry";
    return h(classes, { "data-id": record.id }, title, meta, foot);
  }

  /**
   * @param {Checkpoint} record
   * @param {string} colour
   */
  #facts({ session, turn, host, time }, colour) {
    const { t } = this.#view;
    const facts = [];
    if (this.#branches.size > 1) {
      facts.push(h(`span.session.${colour}`, { title: session }, this.#titleOf(session)));
    }
    if (turn) facts.push(h("span", {}, t("turn", turn)));
    if (host) facts.push(h("span", {}, oneLine(host)));
    facts.push(h("span", {}, t.time(time)));
    return facts;
  }

  /**
   * @param {Checkpoint} record
   * @param {Checkpoint[]} later
   */
  #placeForTotals(record, later) {
    const last = later.at(-1);
    if (!last || !isUsable(record)) return null;
    const place = h("span.stat", { "data-from": record.id, "data-to": last.id });
    this.#sight.observe(place);
    return place;
  }

  /** @param {Element} place */
  async #showTotals(place) {
    this.#sight.unobserve(place);
    const from = place.getAttribute("data-from");
    const to = place.getAttribute("data-to");
    const key = `${from} ${to}`;
    const summary = this.#totals.get(key) ?? this.#view.api.get("summary", { from, to, totals: true });
    this.#totals.set(key, summary);
    try {
      const { totals } = await summary;
      fill(place, this.#view.t.files(totals.files), lineCounts(totals));
    } catch {
      // The next redraw asks again.
      this.#totals.delete(key);
    }
  }

  /**
   * @param {Checkpoint} record
   * @param {Checkpoint[]} later
   */
  #steps({ id }, later) {
    if (later.length === 0) return null;
    const { t } = this.#view;
    const items = later.map((step) => {
      const name = `${t(step.kind)} ${oneLine(step.tool ?? "")}`;
      return h("li", {}, h("span", {}, name), this.#actions(step));
    });
    const summary = h("summary", { "data-key": `steps${id}` }, `${t("steps")} (${later.length})`);
    const details = h("details", { open: this.#unfolded.has(id) }, summary, h("ol.steps", {}, items));
    details.ontoggle = () => {
      if (details.open) this.#unfolded.add(id);
      else this.#unfolded.delete(id);
    };
    return details;
  }

  /** @param {Checkpoint} record */
  #actions(record) {
    if (!isUsable(record)) return null;
    const { t } = this.#view;
    const rewind = {
      title: t(record.kind === "turn" ? "before" : "rewindHere"),
      "data-key": `rewind${record.id}`,
      onclick: () => this.#view.rewind(record),
    };
    return h(
      ".actions",
      {},
      this.#rangeButton(record, "from", t("setFrom")),
      this.#rangeButton(record, "to", t("setTo")),
      h("button", rewind, t("rewind")),
    );
  }

  /**
   * @param {Checkpoint} record
   * @param {"from" | "to"} end
   * @param {string} title
   */
  #rangeButton({ id }, end, title) {
    const { t, state } = this.#view;
    const onclick = () => this.#view.choose({ [end]: id });
    return h("button", { title, "aria-pressed": state[end] === id, "data-key": end + id, onclick }, t(end));
  }
}

/** @param {Checkpoint} record */
function isUsable({ condition }) {
  return condition === "whole" || condition === "partial";
}

/**
 * Each mark is both a class and the key of a text.
 * @param {Checkpoint} record
 * @param {Checkpoint[]} later
 * @param {Branch} [branch]
 */
function marksOf(record, later, branch) {
  const hasEnded = later.some(({ kind }) => kind === "end");
  const marks = [];
  if (record.kind !== "turn") marks.push(record.kind);
  if (record.condition !== "whole") marks.push(record.condition);
  if (record.kind === "turn" && isUsable(record) && !hasEnded) marks.push("open");
  if (branch?.archived) marks.push("archived");
  if (branch?.side) marks.push("side");
  return marks;
}
