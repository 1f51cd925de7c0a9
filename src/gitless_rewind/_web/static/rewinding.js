// The ways from the view into the rewind dialog. Nothing else in the view changes a file.
/** @import { View } from "./view.js" */
import { openRewind } from "./dialog.js";

export class Rewinding {
  #view;
  #isOpening = false;

  /** @param {View} view */
  constructor(view) {
    this.#view = view;
  }

  /**
   * Back to a checkpoint, which for a turn is just before it.
   * @param {Pick<Checkpoint, "id">} checkpoint
   * @param {Checkpoint} [row] the turn or other row that it is part of
   */
  rewindTo({ id }, row) {
    const isTurn = row?.id === id && row.kind === "turn";
    const mustFork = isTurn && Boolean(this.#view.options.mustFork?.(row));
    // Only dsh itself can fork its conversations.
    const canFork = mustFork || (isTurn && row.host !== "dsh");
    return this.#open({ checkpoint: id, canFork, mustFork }, row);
  }

  /**
   * One turn or restore, and nothing after it.
   * @param {Checkpoint} row
   * @param {Pick<Subject, "paths" | "hunk">} [part]
   */
  reverse(row, part) {
    return this.#open({ action: "revert", checkpoint: row.id, ...part }, row);
  }

  /** @param {string[]} paths */
  undelete(paths) {
    return this.#open({ action: "undelete", paths });
  }

  /**
   * @param {Subject} subject
   * @param {Checkpoint} [row]
   */
  async #open(subject, row) {
    if (this.#isOpening) return;
    this.#isOpening = true;
    const view = this.#view;
    try {
      await openRewind({
        api: view.api,
        t: view.t,
        theme: view.theme,
        session: row && (await this.#sessionToRewind(row)),
        nameOf: (session) => view.known.titleOf(session),
        onDone: (done) => this.#afterRewind(done),
        ...subject,
      });
    } catch (error) {
      view.tell(error);
    }
    this.#isOpening = false;
  }

  /**
   * A turn that the current session holds, if only by inheritance, is rewound on its behalf.
   * For any other checkpoint, the server chooses the session.
   * @param {Checkpoint} row
   */
  async #sessionToRewind(row) {
    const { api, timeline } = this.#view;
    const session = timeline?.branches.find((branch) => branch.current)?.session;
    if (!row.turn || !session) return undefined;
    if (row.session === session) return session;
    const { records } = await api.get("timeline", { session, q: row.id });
    return records.some(({ id }) => id === row.id) ? session : undefined;
  }

  /** @param {Plan} done */
  #afterRewind(done) {
    const view = this.#view;
    const session = done.revived ?? (done.prompt === null ? null : done.session);
    if (session && view.state.session) view.filter({ session });
    view.refresh();
    return view.options.onRewound?.(done);
  }
}
