// dsh's share of a rewind and of taking one back: which conversation is open, and which is archived.
/** @import { Capture } from "./capture.js" */
/** @import { ChatRows } from "./chat-rows.js" */
/** @import { Program } from "./program.js" */
import { CodedError, messageOf } from "./errors.js";
import { forkAt, nameFork } from "./forks.js";
import { Handovers } from "./handovers.js";
import { lineageOf, readSession } from "./sessions.js";

export class Rewinder {
  handovers = new Handovers((session) => this.#archive(session));

  #ctx;
  #program;
  #capture;
  #rows;
  /** @type {Map<string, DshHeader>} */
  #headers = new Map();

  /**
   * @param {DshWebContext} ctx
   * @param {Program} program
   * @param {Capture} capture
   * @param {ChatRows} rows
   */
  constructor(ctx, program, capture, rows) {
    this.#ctx = ctx;
    this.#program = program;
    this.#capture = capture;
    this.#rows = rows;
  }

  /** @param {string} id */
  async folderOf(id) {
    return (await this.#headerOf(id)).cwd;
  }

  /**
   * What the program may have missed: forks that dsh made, a turn's end, and an Unarchive.
   * @param {string} id
   */
  async newsOf(id) {
    const lineage = await lineageOf(this.#ctx, id);
    const isOpen = !this.#isArchived(id) && !this.handovers.willArchive(id);
    return { lineage, idle: this.#capture.isBusy(id) ? null : id, open: isOpen ? id : null };
  }

  /** Tells the program of each session that is taken out of dsh's archive. */
  watchArchive() {
    let archived = this.#ctx.workspaceRegistry.archivedSessionIds ?? [];
    this.#ctx.on("domain/changed", ({ domain, value }) => {
      const now = domain === "workspace" && value?.archivedSessionIds;
      if (!now) return;
      for (const id of archived.filter((one) => !now.includes(one))) {
        this.#attempt(id, "report an Unarchive", async () => {
          await this.#program.ask({ route: "sync", folder: await this.folderOf(id), open: id });
        });
      }
      archived = now;
    });
  }

  /**
   * Sends a request that restores files. The session's next turn waits until they and the fork are in place.
   * @param {string} id
   * @param {object} request
   */
  async rewind(id, request) {
    const agent = this.#ctx.agents.get(id);
    this.#checkIdle(id);
    /** @type {ForkPoint | undefined} */
    let forkedAt;
    const ask = () =>
      this.#program.ask(request, (point) => {
        forkedAt = point;
        this.#checkIdle(point.session);
        return forkAt(this.#ctx, point, id);
      });
    const answer = await (agent ? agent.runMaintenance(ask) : ask());
    if (answer.status !== 200) return answer;

    // A command's answer holds the plan. The route's answer is the plan.
    const { document } = answer;
    const plan = /** @type {Plan} */ (typeof document.plan === "object" ? document.plan : document);
    if (forkedAt && plan.session) await this.#goToFork(id, forkedAt, plan, document.report);
    else if (plan.revived) await this.#goBack(id, plan.revived, plan.archived, document.report);
    return answer;
  }

  /**
   * What a session's header offers: to undo the rewind that made it or, if its files
   * were brought back outside dsh, to reopen the original.
   * @param {string} id
   * @returns {Promise<WayBack>}
   */
  async wayBackOf(id) {
    const { cwd, parentSession } = await this.#headerOf(id);
    const query = new URLSearchParams({ action: "unfork", session: id }).toString();
    const request = { route: "rewind", method: "GET", query, body: "", folder: cwd };
    const { status, document } = await this.#program.ask(request);
    const code = document.error?.code;
    if (status === 200 || code === "turn-running") return { offer: "undo" };
    const isStranded = code === "already-taken-back" && parentSession && this.#isArchived(parentSession);
    return { offer: isStranded ? "reopen" : null };
  }

  /** @param {string} id */
  async reopenOriginalOf(id) {
    const { parentSession } = await this.#headerOf(id);
    if (parentSession) await this.#goBack(id, parentSession, null);
  }

  /**
   * @param {string} from
   * @param {ForkPoint} point
   * @param {Plan} plan
   * @param {string} [report] for the chat that opens
   */
  async #goToFork(from, point, plan, report) {
    const { session, prompt } = plan;
    await this.#attempt(from, "name the fork", () => nameFork(this.#ctx, point.session, plan));
    if (report) await this.#attempt(from, "show the result", () => this.#rows.show(session, report));
    this.handovers.start(from, { session, prompt, leaves: point.archives ? point.session : null });
  }

  /**
   * @param {string} from
   * @param {string} session
   * @param {string | null} leaves
   * @param {string} [report]
   */
  async #goBack(from, session, leaves, report) {
    const isDshs = await this.#headerOf(session).catch(() => false);
    if (!isDshs) return;
    await this.#attempt(from, `unarchive ${session}`, async () => {
      await this.#ctx.workspaceController.unarchiveSession?.({ sessionId: session });
    });
    if (report) await this.#attempt(from, "show the result", () => this.#rows.show(session, report));
    this.handovers.start(from, { session, prompt: null, leaves });
  }

  /** @param {string} id */
  #archive(id) {
    return this.#attempt(id, `archive ${id}`, () =>
      this.#ctx.workspaceController.archiveSession({ sessionId: id }),
    );
  }

  /**
   * For what comes after the files are restored: a failure is logged for `rewind status`, and undoes nothing.
   * @param {string} id a session in the workspace concerned
   * @param {string} what
   * @param {() => Promise<unknown>} work
   */
  async #attempt(id, what, work) {
    try {
      await work();
    } catch (error) {
      const folder = await this.folderOf(id).catch(() => undefined);
      this.#program.logFailure(folder, `dsh did not ${what}: ${messageOf(error)}`);
    }
  }

  /** @param {string} id */
  async #headerOf(id) {
    const known = this.#headers.get(id) ?? this.#ctx.agents.get(id)?.session.header;
    const header = known ?? (await readSession(this.#ctx, id)).header;
    this.#headers.set(id, header);
    return header;
  }

  /** @param {string} id */
  #isArchived(id) {
    return this.#ctx.workspaceRegistry.archivedSessionIds?.includes(id) ?? true;
  }

  /** @param {string} id */
  #checkIdle(id) {
    if (!this.#capture.isBusy(id)) return;
    throw new CodedError(
      "session-busy",
      "This session, or a subagent of it, is in the middle of a turn. Wait for it to end, or stop it.",
    );
  }
}
