// The ticks. Each belongs to the id of a change, which stands for one path with the contents as listed.

/** A tick for all of a change. Otherwise it is a list of the ids of its ticked hunks. */
const WHOLE = "whole";

export class Selection {
  /** @type {Change[]} */
  changes = [];
  /** @type {Set<string>} The ids of those that were not in the list before. They are listed first. */
  newcomers = new Set();

  /** @type {Map<string, typeof WHOLE | string[]>} For every change that was ever listed. */
  #ticks = new Map();
  /** @type {Map<string, string[]>} The changes that one cannot do without. */
  #needs = new Map();
  /** @type {Set<string> | null} The ids in the last list that had any. */
  #listed = null;

  /**
   * Takes a new list. Gives the number of changes in it that the user neither saw nor asked for.
   * @param {Change[]} changes
   * @param {(change: Change) => boolean} isAskedFor
   */
  adopt(changes, isAskedFor) {
    const listed = this.#listed;
    const arrived = listed ? changes.filter(({ id }) => !listed.has(id)) : [];
    const unasked = arrived.filter((change) => !isAskedFor(change));
    for (const { id } of changes) if (!this.#ticks.has(id)) this.#ticks.set(id, WHOLE);
    for (const { id } of unasked) this.#ticks.set(id, []);
    this.newcomers = new Set(arrived.map(({ id }) => id));
    if (!listed || changes.length > 0) this.#listed = new Set(changes.map(({ id }) => id));
    const isNew = (/** @type {Change} */ { id }) => this.newcomers.has(id);
    this.changes = [...changes.filter(isNew), ...changes.filter((change) => !isNew(change))];
    this.#needs = needsAmong(changes);
    this.#dropWhatCannotBe();
    return unasked.length;
  }

  /** @param {Change} change */
  isWhole({ id }) {
    return this.#ticks.get(id) === WHOLE;
  }

  /**
   * Wholly or in part.
   * @param {Change} change
   */
  isTicked({ id }) {
    const tick = this.#ticks.get(id) ?? [];
    return tick === WHOLE || tick.length > 0;
  }

  /**
   * @param {Change} change
   * @param {string} hunk
   */
  hasHunk({ id }, hunk) {
    const tick = this.#ticks.get(id) ?? [];
    return tick === WHOLE || tick.includes(hunk);
  }

  ticked() {
    return this.changes.filter((change) => this.isTicked(change));
  }

  isEverything() {
    return this.changes.every((change) => this.isWhole(change));
  }

  /** In this list and in all before it. */
  hasSparedNothing() {
    return [...this.#ticks.values()].every((tick) => tick === WHOLE);
  }

  /** What to apply. */
  ids() {
    const ids = this.ticked().flatMap(({ id }) => {
      const tick = this.#ticks.get(id) ?? [];
      return tick === WHOLE ? [id] : tick;
    });
    return [...new Set(ids)];
  }

  /**
   * A change's id, and those of the changes that it needs.
   * @param {Change} change
   */
  withNeeds({ id }) {
    return [id, ...(this.#needs.get(id) ?? [])];
  }

  /**
   * @param {Change} change
   * @param {boolean} isTicked
   */
  set(change, isTicked) {
    if (isTicked) for (const id of this.withNeeds(change)) this.#ticks.set(id, WHOLE);
    else this.#ticks.set(change.id, []);
    this.#dropWhatCannotBe();
  }

  /** @param {boolean} isTicked */
  setAll(isTicked) {
    for (const { id } of this.changes) this.#ticks.set(id, isTicked ? WHOLE : []);
  }

  /**
   * @param {Change} change
   * @param {string[]} ticked the ids of some of its hunks
   * @param {number} total how many it has
   */
  setHunks(change, ticked, total) {
    if (ticked.length === total || ticked.length === 0) this.set(change, ticked.length > 0);
    else this.#ticks.set(change.id, ticked);
  }

  #dropWhatCannotBe() {
    for (const [id, needed] of this.#needs) {
      if (needed.some((other) => this.#ticks.get(other) !== WHOLE)) this.#ticks.set(id, []);
    }
  }
}

/**
 * A file that takes a folder's place needs all that is in the folder to go.
 * What comes back in a folder needs the file that has taken the folder's place to go.
 * @param {Change[]} changes
 */
function needsAmong(changes) {
  const files = new Map(changes.map((change) => [change.path, change]));
  /** @type {Map<string, string[]>} */
  const needs = new Map();
  for (const change of changes) {
    const file = foldersAbove(change.path)
      .map((folder) => files.get(folder))
      .find(Boolean);
    if (!file || file.id === change.id) continue;
    const [needy, needed] = file.action === "create" ? [file, change] : [change, file];
    if (!needs.has(needy.id)) needs.set(needy.id, []);
    needs.get(needy.id)?.push(needed.id);
  }
  return needs;
}

/**
 * "a/b/c" gives "a" and "a/b".
 * @param {string} path
 */
function foldersAbove(path) {
  const names = path.split("/");
  return names.slice(1).map((_, depth) => names.slice(0, depth + 1).join("/"));
}
