// The list of turns, snapshots and restores.
/** @import { Layout, Row } from "./graph.js" */
/** @import { View } from "./view.js" */
import { fill, h, hint, oneLine } from "./dom.js";
import { layOut } from "./graph.js";
import { gutter } from "./gutter.js";
import { isUsable } from "./known.js";
import { RowSizes } from "./sizes.js";

const FIRST_COMMANDS = {
  startHost: "rewind install",
  startRun: "rewind run -- COMMAND",
  startSnap: "rewind snap",
};

export class TimelineList {
  #view;
  #sizes;
  node = h("section.timeline");

  /** @param {View} view */
  constructor(view) {
    this.#view = view;
    this.#sizes = new RowSizes(view);
  }

  draw() {
    const { t, state, timeline } = this.#view;
    this.node.ariaLabel = t("timeline");
    if (!timeline) return;
    const layout = layOut(timeline);
    this.#sizes.forgetPlaces();
    const items = layout.rows.map((row, place) => this.#item(row, place, layout));
    if (timeline.more) {
      const older = h("button.link", { "data-key": "older", onclick: () => this.#showOlder() }, t("older"));
      items.push(h("li", {}, older));
    }
    const whenEmpty = state.q ? hint(t("noMatch")) : this.#howToStart();
    fill(
      this.node,
      items.length > 0 ? h("ol.rows", {}, items) : whenEmpty,
      state.q && this.#widerSearches(state.q),
    );
    this.markChosen();
  }

  /** @param {unknown} error */
  showProblem(error) {
    const view = this.#view;
    const onclick = () => view.filter({ session: undefined, scope: undefined });
    const showAll = h("button.link", { onclick }, view.t("allSessions"));
    fill(this.node, view.problem(error), view.state.session ? showAll : null);
  }

  /** Only one row is a stop for Tab, so that fifty need no fifty presses. */
  markChosen() {
    const { of, from } = this.#view.state;
    for (const entry of this.node.querySelectorAll(".entry[data-id]")) {
      entry.classList.toggle("chosen", entry.getAttribute("data-id") === (of ?? from));
    }
    const stop = this.chosenTitle();
    for (const title of this.#titles()) {
      title.tabIndex = title === stop ? 0 : -1;
      title.ariaCurrent = String(Boolean(title.closest(".chosen")));
    }
  }

  /** That of the chosen row, or else of the first. */
  chosenTitle() {
    const titles = this.#titles();
    return titles.find((title) => title.closest(".chosen")) ?? titles.at(0);
  }

  follow() {
    return this.#sizes.follow();
  }

  #titles() {
    return [...this.node.querySelectorAll("button")].filter((button) => button.matches(".title:enabled"));
  }

  async #showOlder() {
    const shown = this.#titles().length;
    await this.#view.showOlder();
    const titles = this.#titles();
    (titles.at(shown) ?? titles.at(-1))?.focus();
  }

  #howToStart() {
    const { t } = this.#view;
    const ways = Object.entries(FIRST_COMMANDS).map(([key, command]) => {
      return h("li", {}, h("code", {}, command), h("span", {}, t(key)));
    });
    return [hint(t("empty")), h("ul.start", {}, ways)];
  }

  /** @param {string} text */
  #widerSearches(text) {
    const view = this.#view;
    const { t } = view;
    const everywhere = h("button.link", { onclick: () => view.filter({ scope: "project" }) }, t("searchAll"));
    const showHistory = () => view.open({ history: text.trim() });
    const history = h("button.link", { onclick: showHistory }, t("historyOf", oneLine(text)));
    return h(".wider", {}, view.showsProject ? null : everywhere, history);
  }

  /**
   * @param {Row} row
   * @param {number} place
   * @param {Layout} layout
   */
  #item(row, place, layout) {
    const colour = layout.colourOf(row.session);
    const item = h(`li.row.${row.record?.condition ?? ""}.${colour}`, {}, gutter(row, place, layout));
    if (row.marker) item.append(this.#marker(row.marker));
    if (row.record) item.append(this.#entry(row.record, row.later));
    return item;
  }

  /** @param {Marker} marker */
  #marker({ kind, from }) {
    const { t, known } = this.#view;
    return h(`.entry.marker.${kind}`, {}, t(kind, known.titleOf(from)));
  }

  /**
   * @param {Checkpoint} record
   * @param {Checkpoint[]} later a turn's steps and its end
   */
  #entry(record, later) {
    const view = this.#view;
    const { t, known } = view;
    const { id, kind } = record;
    const text = known.headline(record, t);
    const title = h(
      "button.title",
      {
        title: text,
        disabled: !isUsable(record),
        "data-key": `row${id}`,
        onclick: () => view.open(hasOwnChanges(record) ? { of: id } : { from: id }),
      },
      h("span", {}, text),
    );
    const size = hasOwnChanges(record) && isUsable(record) ? this.#sizes.placeFor(record, later) : null;
    const marks = this.#marks(record, later).map((mark) => h(`span.mark.${mark}`, {}, t(mark)));
    return h(
      `.entry.${kind}`,
      { "data-id": id },
      h(".top", {}, title, h("time", { dateTime: record.time }, t.time(record.time))),
      h(".meta", {}, size, marks, this.#undoButton(record) ?? this.#author(record)),
    );
  }

  /** @param {Checkpoint} record */
  #author(record) {
    const { t, known, timeline } = this.#view;
    if (!record.turn) return null;
    const isOneOfMany = (timeline?.branches.length ?? 0) > 1 || record.host;
    const agent = h("span.session", { title: known.titleOf(record.session) }, known.agentOf(record.session));
    return h("span.author", {}, isOneOfMany ? agent : null, h("span", {}, t("turn", record.turn)));
  }

  /** @param {Checkpoint} record */
  #undoButton(record) {
    if (!record.action || !isUsable(record)) return null;
    const { t, rewinding } = this.#view;
    const onclick = () => rewinding.reverse(record);
    return h("button.link.undo", { "data-key": `undo${record.id}`, onclick }, t("undoRewind"));
  }

  /**
   * Each mark is both a class and the key of a text.
   * @param {Checkpoint} record
   * @param {Checkpoint[]} later
   */
  #marks(record, later) {
    const { known, state, timeline } = this.#view;
    const hasEnded = later.some(({ kind }) => kind === "end");
    const branch = timeline?.branches.find(({ session }) => session === record.session);
    const marks = [];
    if (record.kind === "manual") marks.push("manual");
    if (record.condition !== "whole") marks.push(record.condition);
    if (record.kind === "turn" && isUsable(record) && !hasEnded) marks.push("open");
    if (known.isArchived(record)) marks.push("archived");
    if (state.session && branch?.side && record.turn) marks.push("side");
    return marks;
  }
}

/**
 * A turn has, and a restore. Any other row is only a state to compare with.
 * @param {Checkpoint} record
 */
function hasOwnChanges({ kind, action }) {
  return kind === "turn" || Boolean(action);
}
