// What the user has asked for so far, the plan that the server made of it, and the request that applies it.
import { ApiError } from "../api.js";
import { piecesOf, reverseOf } from "./patch.js";
import { Selection } from "./selection.js";

/** A plan this small shows its lines unasked. */
const MOST_UNFOLDED = 5;
/** More lines than this between the rows would push ticked ones out of sight. */
const MOST_LINES_BETWEEN = 12;
const STALE_CODES = ["no-such-hunk", "unchosen-path-needed"];

export class Draft {
  selection = new Selection();
  /** @type {Preview | null} The latest. It may be out of date: see `isLoading` and `hasPlan`. */
  plan = null;
  isLoading = true;
  /** Whether `plan` answers the choices as they are. */
  hasPlan = false;
  /** @type {unknown} */
  failure = null;
  /** How many changes came up that the user had neither seen nor asked for. */
  surprises = 0;
  /** Whether some of the hunk that the dialog was opened for is not in the plan. */
  missesHunk = false;
  /** How many turns a plain rewind would also take. */
  laterTurns = 0;
  /** @type {Map<string, Piece[] | "loading" | Error>} The lines of unfolded changes, by `keyOf`. */
  unfolded = new Map();
  /** @type {Choices} */
  choices;

  #api;
  #onChange;
  /** Answers may come out of order. Only that of the latest preview counts. */
  #latestPreview = 0;
  #hasNews = false;

  /**
   * @param {Api} api
   * @param {Subject} subject
   * @param {() => void} onChange
   */
  constructor(api, subject, onChange) {
    this.subject = subject;
    this.#api = api;
    this.#onChange = onChange;
    // Another's lines elsewhere in the file must not stand in the way of one hunk.
    const resolution = subject.hunk ? "partial" : null;
    this.choices = { extent: "since", fork: Boolean(subject.mustFork), also: [], resolution };
  }

  /** @returns {Kind} */
  kind() {
    const { action = "restore" } = this.subject;
    if (action === "undelete") return "undelete";
    if (action === "unfork" || (action === "revert" && this.plan?.target?.kind === "rescue"))
      return "takeBack";
    if (action === "revert" || this.choices.extent === "turn") return "revert";
    return this.#request().fork && this.leavesFiles() ? "chat" : "rewind";
  }

  /** Why the plan cannot be applied, as the key of a text. Null if it can. */
  obstacle() {
    if (this.isLoading) return "planning";
    return this.plan && this.hasPlan ? this.#obstacleIn(this.plan) : "noPlan";
  }

  /** @param {Preview} plan */
  #obstacleIn(plan) {
    const { selection } = this;
    const movesChat = this.#request().fork || plan.revived;
    if (movesChat && this.leavesFiles()) return null;
    if (plan.blocked) return this.choices.resolution === "force" ? "cannotForce" : "resolveFirst";
    if (movesChat || selection.ticked().length > 0) return null;
    return plan.changes.length > 0 ? "chooseSome" : "nothingToDo";
  }

  /** True once, after something has come up that the user must see. */
  takeNews() {
    const hasNews = this.#hasNews;
    this.#hasNews = false;
    return hasNews;
  }

  // Previewing.

  /**
   * @param {Partial<Choices>} changes
   * @param {(change: Change) => boolean} [isAskedFor] which further changes this choice is meant to bring
   */
  choose(changes, isAskedFor) {
    this.choices = { ...this.choices, ...changes };
    return this.refresh(isAskedFor);
  }

  /**
   * Asks for another list altogether. If the user has unticked anything, what is new in it comes unticked.
   * @param {Partial<Choices>} changes
   */
  chooseAnew(changes) {
    const { selection } = this;
    const wantsAll = selection.hasSparedNothing();
    const whole = new Set(selection.changes.filter((one) => selection.isWhole(one)).map(({ path }) => path));
    const resolution = this.choices.resolution === "force" ? null : this.choices.resolution;
    return this.choose({ resolution, ...changes }, ({ path }) => wantsAll || whole.has(path));
  }

  /** @param {unknown} failure one to go on showing above the new plan */
  refreshAfter(failure) {
    return this.refresh(undefined, failure);
  }

  /**
   * @param {(change: Change) => boolean} isAskedFor
   * @param {unknown} failure
   */
  async refresh(isAskedFor = () => false, failure = null) {
    this.#latestPreview += 1;
    const thisPreview = this.#latestPreview;
    Object.assign(this, { isLoading: true, hasPlan: false, failure, surprises: 0 });
    this.#onChange();
    try {
      const plan = await this.#preview(this.#request());
      if (thisPreview !== this.#latestPreview) return;
      await this.#adopt(plan, isAskedFor);
      this.hasPlan = true;
    } catch (error) {
      if (thisPreview === this.#latestPreview) this.failure ??= error;
    }
    if (thisPreview !== this.#latestPreview) return;
    this.isLoading = false;
    this.#hasNews = Boolean(this.failure) || this.selection.newcomers.size > 0;
    this.#onChange();
  }

  /** @returns {RestoreRequest} */
  #request() {
    const { action = "restore", checkpoint, session, paths } = this.subject;
    const { extent, fork, scope, also, resolution } = this.choices;
    if (extent === "chat") return { checkpoint, session, fork: true, files: false };
    const request = { action, checkpoint, session, path: paths, also };
    if (resolution) Object.assign(request, { [resolution]: true });
    if (action !== "restore") return request;
    return extent === "turn" ? { ...request, action: "revert" } : { ...request, scope, fork };
  }

  /** @param {RestoreRequest} request */
  #preview(request) {
    return this.#api.get("rewind", { ...request, ids: true });
  }

  /**
   * @param {Preview} plan
   * @param {(change: Change) => boolean} isAskedFor
   */
  async #adopt(plan, isAskedFor) {
    const isFirst = !this.plan;
    this.plan = plan;
    this.surprises = this.selection.adopt(plan.changes, isAskedFor);
    if (plan.action === "restore") this.laterTurns = plan.later_turns;
    const { hunk } = this.subject;
    if (isFirst && hunk) this.selection.setAll(false);
    // Whoever chose a hunk has seen that file's lines, secret or not.
    if (isFirst && plan.changes.length <= MOST_UNFOLDED) await this.#loadLines(plan.changes, Boolean(hunk));
    if (isFirst && hunk) this.#tickHunk(hunk);
    if (isFirst) this.#foldWhatHidesRows();
  }

  #foldWhatHidesRows() {
    let room = MOST_LINES_BETWEEN;
    for (const key of this.selection.changes.slice(0, -1).map(keyOf)) {
      const pieces = this.unfolded.get(key);
      const size = Array.isArray(pieces) ? pieces.reduce((sum, { lines }) => sum + lines.length, 0) : 0;
      if (size > room) this.unfolded.delete(key);
      else room -= size;
    }
  }

  /** @param {DiffLine[]} hunk */
  #tickHunk(hunk) {
    this.missesHunk = true;
    for (const change of this.selection.changes) {
      const pieces = this.unfolded.get(keyOf(change));
      if (!Array.isArray(pieces)) continue;
      const { ids, isWhole } = reverseOf(hunk, pieces);
      this.selection.setHunks(change, ids, pieces.length);
      if (isWhole) this.missesHunk = false;
    }
  }

  // The lines.

  /** @param {Change} change */
  fold(change) {
    this.unfolded.delete(keyOf(change));
    this.#onChange();
  }

  /**
   * @param {Change} change
   * @param {boolean} reveal whether to show a file of the reserve, which may be a secret
   */
  async unfold(change, reveal = false) {
    this.unfolded.set(keyOf(change), "loading");
    this.#onChange();
    const error = await this.#loadLines([change], reveal);
    if (isStale(error)) await this.refreshAfter(error);
    else this.#onChange();
  }

  /**
   * Gives the error, if there was one.
   * @param {Change[]} changes
   */
  async #loadLines(changes, reveal = false) {
    if (changes.length === 0) return null;
    const hunk = changes.flatMap((change) => this.selection.withNeeds(change));
    const keys = changes.map(keyOf);
    try {
      const plan = await this.#preview({ ...this.#request(), hunk, diff: true, reveal });
      for (const change of plan.changes) {
        if (keys.includes(keyOf(change))) this.unfolded.set(keyOf(change), piecesOf(change));
      }
      return null;
    } catch (error) {
      for (const key of keys) this.unfolded.set(key, /** @type {Error} */ (error));
      return error;
    }
  }

  // Applying.

  /** Whether the user wants no file changed, as opposed to there being none to change. */
  leavesFiles() {
    const { changes } = this.selection;
    return this.choices.extent === "chat" || (changes.length > 0 && this.selection.ticked().length === 0);
  }

  /** The POST that applies the ticks, and what to measure its result by. */
  async order() {
    const { selection, subject } = this;
    let seen = /** @type {Preview} */ (this.plan);
    const expectation = {
      kind: this.kind(),
      spared: selection.changes.filter((change) => !selection.isWhole(change)).length,
      isOneHunk: Boolean(subject.hunk) && !this.missesHunk,
      isForced: this.choices.resolution === "force",
    };
    let body = this.#request();
    // The original comes back however few files do.
    if (seen.revived && body.action === "revert") body.revive = true;
    if (this.leavesFiles()) {
      body = seen.revived ? revivalAlone(seen) : { ...body, files: false };
      seen = await this.#preview(body);
      body.plan = seen.plan;
    } else if (selection.isEverything() && !subject.hunk) {
      body.plan = seen.plan;
    } else {
      body = { ...body, ids: true, hunk: selection.ids() };
    }
    return { body, server: seen.server, expectation: { ...expectation, seen } };
  }
}

/**
 * Rows may share an id, as a database and its log do.
 * @param {Change} change
 */
export function keyOf({ id, path }) {
  return `${id} ${path}`;
}

/**
 * Whether the server refused because a change is no longer the one that was listed.
 * @param {unknown} error
 */
function isStale(error) {
  return error instanceof ApiError && STALE_CODES.includes(error.code ?? "");
}

/**
 * @param {Preview} plan
 * @returns {RestoreRequest}
 */
function revivalAlone({ checkpoint }) {
  return { action: "revert", checkpoint, revive: true, files: false };
}
