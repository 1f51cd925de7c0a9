// All checkpoints and sessions that were ever loaded, and what to call them.
import { oneLine } from "./dom.js";

export class KnownHistory {
  /** @type {Map<string, Branch>} By session. */
  branches = new Map();
  /** @type {Map<string, Checkpoint>} By id. */
  #records = new Map();
  /** @type {Map<string, Checkpoint>} Each turn's first checkpoint. */
  #turns = new Map();
  /** @type {Map<string, Marker>} By the session that forked. */
  #forks = new Map();

  /** @param {Timeline} timeline */
  add({ records, branches, markers }) {
    for (const record of records) this.addRecord(record);
    for (const branch of branches) this.branches.set(branch.session, branch);
    for (const marker of markers) this.#forks.set(marker.to, marker);
  }

  /** @param {Checkpoint} record */
  addRecord(record) {
    this.#records.set(record.id, record);
    if (record.kind === "turn") this.#turns.set(turnKey(record), record);
  }

  /** @param {string | null | undefined} id */
  record(id) {
    return this.#records.get(id ?? "");
  }

  /** @param {string} session */
  titleOf(session) {
    return oneLine(this.branches.get(session)?.title ?? session);
  }

  /**
   * A word for a session, where there is no room for its title.
   * @param {string} session
   */
  agentOf(session) {
    return oneLine(this.branches.get(session)?.host ?? session);
  }

  /**
   * Whether a session made a checkpoint, or inherited it.
   * @param {string} session
   * @param {Checkpoint} record
   * @returns {boolean}
   */
  holds(session, record) {
    if (session === record.session) return true;
    const fork = this.#forks.get(session);
    const point = this.record(fork?.at);
    return (
      fork?.kind === "fork" && Boolean(point && record.time < point.time) && this.holds(fork.from, record)
    );
  }

  /**
   * A turn that lives on in a fork is not archived along with its session.
   * @param {Checkpoint} record
   */
  isArchived(record) {
    if (record.kind !== "turn" || !this.branches.get(record.session)?.archived) return false;
    return ![...this.branches.values()].some((one) => !one.archived && this.holds(one.session, record));
  }

  /**
   * A row's title: its prompt or label, or what its restore did.
   * @param {Checkpoint} record
   * @param {Translator} t
   */
  headline(record, t) {
    if (record.kind !== "rescue") return oneLine(record.label) || t("noLabel");
    const { action } = record;
    const target = this.record(record.target);
    if (!action) return t("rescueOnly");
    if (action === "undelete") return t("didUndelete");
    if (action !== "restore" && action !== "undo") return reversalOf(action, target, t);
    if (!target) return t("didRewind");
    if (target.kind === "turn") return t("didRewindTurn", target.turn);
    return t("didRewindTo", this.moment(target, t));
  }

  /**
   * A checkpoint as a point in time, such as "the end of turn 2".
   * @param {Checkpoint} record
   * @param {Translator} t
   */
  moment(record, t) {
    if (record.kind === "manual") return t("at-manual", oneLine(record.label) || t.time(record.time));
    return t(`at-${record.kind}`, record.kind === "rescue" ? t.time(record.time) : record.turn);
  }

  /**
   * The prompt of the turn that a checkpoint is part of.
   * @param {Checkpoint} record
   */
  promptOf(record) {
    return record.turn ? oneLine(this.#turns.get(turnKey(record))?.label ?? "") : "";
  }
}

/** @param {Checkpoint} record */
export function isUsable({ condition }) {
  return condition === "whole" || condition === "partial";
}

/** @param {Checkpoint} record */
function turnKey({ turn, session }) {
  return `${turn} ${session}`;
}

/**
 * @param {string} action
 * @param {Checkpoint | undefined} target
 * @param {Translator} t
 */
function reversalOf(action, target, t) {
  if (action !== "revert" || target?.kind === "rescue") return t("didUndoRewind");
  return target ? t("didReverseTurn", target.turn) : t("didReverse");
}
