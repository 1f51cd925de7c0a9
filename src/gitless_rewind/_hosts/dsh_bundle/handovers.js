// Moving the page from one conversation to another, and archiving the one that it leaves.
import { randomUUID } from "node:crypto";

/** A browser may let a hidden page ask only once a minute. */
const PATIENCE_MS = 90_000;

/**
 * @typedef {object} Pending
 * @property {Handover} handover
 * @property {string | null} leaves The session to archive.
 * @property {NodeJS.Timeout} timer
 */

export class Handovers {
  #archive;
  /** @type {Map<string, Pending>} By the session that the page is in. */
  #pending = new Map();

  /** @param {(session: string) => Promise<void>} archive */
  constructor(archive) {
    this.#archive = archive;
  }

  /**
   * @param {string} from
   * @param {{ session: string, prompt: string | null, leaves: string | null }} move
   */
  start(from, { session, prompt, leaves }) {
    for (const [id, pending] of this.#pending) {
      // The way back may be taken before the way there is finished.
      if (pending.leaves === session) pending.leaves = null;
      if (id === from || id === session) this.finish(id);
    }
    // In case no page is open to finish it.
    const timer = setTimeout(() => this.finish(from), PATIENCE_MS).unref();
    this.#pending.set(from, { handover: { id: randomUUID(), session, prompt }, leaves, timer });
  }

  /**
   * A page that asks is on its way, and gets more time.
   * @param {string} from
   */
  of(from) {
    const pending = this.#pending.get(from);
    pending?.timer.refresh();
    return pending?.handover ?? {};
  }

  /** @param {string} session */
  willArchive(session) {
    return [...this.#pending.values()].some(({ leaves }) => leaves === session);
  }

  /**
   * Archives only once the page has moved on, or it would be left on a vanished session.
   * @param {string} from
   */
  async finish(from) {
    const pending = this.#pending.get(from);
    if (!pending) return;
    clearTimeout(pending.timer);
    this.#pending.delete(from);
    if (pending.leaves) await this.#archive(pending.leaves);
  }
}
