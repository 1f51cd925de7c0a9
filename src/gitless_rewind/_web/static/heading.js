// What stands above a diff: what it is of, what can be done with it, and a turn's steps.
/** @import { View } from "./view.js" */
import { h, lineCounts, oneLine, paged, visible } from "./dom.js";

const LONGEST_SHORT_PROMPT = 160;

/**
 * @param {View} view
 * @param {Comparison} comparison
 * @param {string[]} unfolded the classes of the parts that the user has unfolded
 * @returns {Child}
 */
export function heading(view, { asked, summary }, unfolded) {
  const { record } = summary;
  if (!record) return rangeHeading(view, asked, summary);
  const step = summary.steps?.find(({ id }) => id === asked.step);
  return [
    record.kind === "turn"
      ? prompt(summary.prompt ?? "", unfolded.includes("prompt"), view.t)
      : h("h2", {}, view.known.headline(record, view.t)),
    h(".facts", {}, facts(view, record), totals(summary, view.t)),
    h(".actions", {}, step ? stepActions(view, record, step) : rowActions(view, record, summary)),
    otherPlaces(view, record, summary),
    steps(view, record, summary.steps ?? [], step, unfolded.includes("steps")),
  ];
}

/**
 * @param {string} text
 * @param {boolean} isOpen
 * @param {Translator} t
 */
function prompt(text, isOpen, t) {
  const title = h("h2", {}, oneLine(text.slice(0, 4 * LONGEST_SHORT_PROMPT)) || t("noLabel"));
  if (text.length <= LONGEST_SHORT_PROMPT && !text.trim().includes("\n")) return title;
  title.classList.add("cut");
  const summary = h("summary", { "data-key": "prompt" }, t("wholePrompt"));
  return [title, h("details.prompt", { open: isOpen }, summary, h("pre", { tabIndex: 0 }, lines(text)))];
}

/**
 * @param {View} view
 * @param {Checkpoint} record
 */
function facts({ t, known }, record) {
  const words = [t.time(record.time), record.id];
  if (record.turn) words.unshift(t("turn", record.turn), known.agentOf(record.session));
  return words.map((word) => h("span", {}, word));
}

/**
 * @param {Summary} summary
 * @param {Translator} t
 */
function totals({ totals, not_compared }, t) {
  // Counted as in the turn's row.
  const count = totals.files + not_compared.filter(({ reason }) => reason !== "uncertain").length;
  if (count === 0 && not_compared.length > 0) return null;
  return h("span.stat", {}, t.files(count), lineCounts(totals));
}

/**
 * @param {View} view
 * @param {Checkpoint} record
 * @param {Summary} summary
 */
function rowActions(view, record, { to }) {
  const { t, rewinding } = view;
  const reverse = () => rewinding.reverse(record);
  const rewind = () => rewinding.rewindTo(record, record);
  const compare = compareActions(view, { start: record.id, end: to, time: record.time });
  if (record.kind === "rescue") return [record.action && action(t, "undoRewind", reverse), compare];
  return [action(t, "reverseTurn", reverse), action(t, "before", rewind), compare];
}

/**
 * @param {View} view
 * @param {Checkpoint} record
 * @param {Step} step
 */
function stepActions(view, record, step) {
  const { t, state, rewinding } = view;
  return [
    action(t, "wholeTurn", () => view.open({ of: record.id, place: state.place })),
    action(t, "beforeStep", () => rewinding.rewindTo(step, record)),
    compareActions(view, { start: step.id, end: step.end ?? step.id, time: step.time }),
  ];
}

/**
 * @param {View} view
 * @param {Span} span what is shown now
 */
function compareActions(view, span) {
  const { t, anchor } = view;
  const fromHere = action(t, "compareFrom", () => {
    view.anchor = span;
    view.open({ from: span.start });
  });
  if (!anchor || anchor.start === span.start) return fromHere;
  return [fromHere, action(t, "compareUpTo", () => view.open(rangeOver(view, anchor, span)))];
}

/**
 * Forwards in time and with all of both, whichever was chosen first.
 * @param {View} view
 * @param {Span} one
 * @param {Span} other
 * @returns {Opened}
 */
function rangeOver({ known }, one, other) {
  const [older, newer] = one.time < other.time ? [one, other] : [other, one];
  if (!older.end || !newer.end) return { from: older.start };
  const olderEndsLast = (known.record(older.end)?.time ?? "") > (known.record(newer.end)?.time ?? newer.time);
  return { from: older.start, to: olderEndsLast ? older.end : newer.end };
}

/**
 * @param {View} view
 * @param {Asked} asked
 * @param {Summary} summary
 */
function rangeHeading(view, asked, summary) {
  const { t, known, rewinding, anchor } = view;
  const { from, to } = summary;
  const first = known.record(from);
  const parts = [
    h("h2.ends", {}, end(view, from, "from"), end(view, to, "to")),
    h(".facts", {}, h("span", {}, t("everyones")), totals(summary, t)),
  ];
  if (!first || asked.up_to) return parts;
  if (to)
    return [
      parts,
      h(
        ".actions",
        {},
        action(t, "toWorkspace", () => view.open({ from })),
      ),
    ];
  if (anchor?.start === from) return [parts, h("p.tip", {}, t("chooseEnd"))];
  const rewind = action(t, "rewindHere", () => rewinding.rewindTo(first, first));
  return [
    parts,
    h(".actions", {}, rewind, compareActions(view, { start: from, end: from, time: first.time })),
  ];
}

/**
 * @param {View} view
 * @param {string | null} id
 * @param {"from" | "to"} side
 */
function end({ t, known }, id, side) {
  const record = known.record(id);
  const moment = record ? known.moment(record, t) : (id ?? t("workspace"));
  const about = record && known.promptOf(record);
  return h("span.end", { title: id }, t(side, moment), about && h("span.about", {}, about));
}

/**
 * A turn may have worked in other worktrees too.
 * @param {View} view
 * @param {Checkpoint} record
 * @param {Summary} summary
 */
function otherPlaces(view, record, { places = [] }) {
  return places.map((place) => {
    const onclick = () => view.open({ of: record.id, place });
    return h("p.tip", {}, view.t("alsoWorkedIn"), " ", h("button.link", { onclick }, visible(place)));
  });
}

/**
 * @param {View} view
 * @param {Checkpoint} record
 * @param {Step[]} all
 * @param {Step | undefined} chosen
 * @param {boolean} isOpen
 */
function steps(view, record, all, chosen, isOpen) {
  if (all.length === 0) return null;
  const { t, state } = view;
  /** @param {Step} step */
  const row = (step) => {
    const { id, tool, command, files, paths } = step;
    const button = h(
      "button.step",
      {
        ariaCurrent: String(step === chosen),
        "data-key": `step${id}`,
        onclick: () => view.open({ of: record.id, step: id, place: state.place }),
      },
      h("span.tool", {}, oneLine(tool) || t("step")),
      h("code", {}, command ? lines(command) : paths.map(visible).join(", ")),
      h("span.stat", {}, files ? t.files(files) : null),
    );
    return h("li", {}, button);
  };
  const summary = h("summary", { "data-key": "steps" }, t("steps", all.length));
  return h("details.steps", { open: isOpen || Boolean(chosen) }, summary, h("ol", {}, paged(all, row, t)));
}

/**
 * @param {Translator} t
 * @param {string} key of its text
 * @param {() => void} onclick
 */
function action(t, key, onclick) {
  return h("button", { "data-key": key, onclick }, t(key));
}

/** @param {string} text */
function lines(text) {
  return text.split(/\r?\n/).map(visible).join("\n");
}
