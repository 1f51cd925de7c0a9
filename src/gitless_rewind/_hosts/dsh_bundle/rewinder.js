// dsh's share of a rewind: forking the conversation, and handing the page over to the fork.
/** @import { Capture } from "./capture.js" */
/** @import { Program } from "./program.js" */
import { CodedError, messageOf } from "./errors.js";
import { lineageOf, messagesIn, readSession } from "./sessions.js";

const HANDOVER_MS = 5000;

export class Rewinder {
  #ctx;
  #program;
  #capture;
  /** @type {Map<string, string>} */
  #folders = new Map();
  /** @type {Map<string, Handover>} By the session that was rewound. */
  #handovers = new Map();

  /**
   * @param {DshWebContext} ctx
   * @param {Program} program
   * @param {Capture} capture
   */
  constructor(ctx, program, capture) {
    this.#ctx = ctx;
    this.#program = program;
    this.#capture = capture;
  }

  /** @param {string} id */
  async folderOf(id) {
    if (!this.#folders.has(id)) {
      const session = this.#ctx.agents.get(id)?.session ?? (await readSession(this.#ctx, id));
      this.#folders.set(id, session.header.cwd);
    }
    return this.#folders.get(id);
  }

  /**
   * What the program may have missed: forks that dsh made, and a turn's end.
   * @param {string} id
   */
  async newsOf(id) {
    const lineage = await lineageOf(this.#ctx, id);
    return { lineage, idle: this.#capture.isBusy(id) ? null : id };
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
        return this.#fork(point);
      });
    const answer = await (agent ? agent.runMaintenance(ask) : ask());

    // A command's answer holds the plan. The route's answer is the plan.
    const { document } = answer;
    const plan = typeof document.plan === "object" ? document.plan : document;
    if (forkedAt && answer.status === 200 && plan.rescue) {
      const original = forkedAt.archives ? forkedAt.session : false;
      this.#handovers.set(id, { session: plan.session, prompt: plan.prompt, original });
    }
    return answer;
  }

  /** @param {string} id */
  handoverOf(id) {
    return this.#handovers.get(id) ?? {};
  }

  /**
   * Archives the original only once the page has moved on, or it would be left on a vanished session.
   * @param {string} id
   */
  async finishHandover(id) {
    const { original } = this.handoverOf(id);
    this.#handovers.delete(id);
    if (!original) return;
    try {
      await this.#ctx.workspaceController.archiveSession({ sessionId: original });
    } catch (error) {
      const folder = await this.folderOf(id).catch(() => undefined);
      this.#program.logFailure(folder, `dsh did not archive ${original}: ${messageOf(error)}`);
    }
  }

  /**
   * In case no page is open to finish it.
   * @param {string} id
   */
  finishHandoverSoon(id) {
    if (this.#handovers.has(id)) setTimeout(() => this.finishHandover(id), HANDOVER_MS).unref();
  }

  /** @param {string} id */
  #checkIdle(id) {
    if (!this.#capture.isBusy(id)) return;
    throw new CodedError(
      "session-busy",
      "This session, or a subagent of it, is in the middle of a turn. Wait for it to end, or stop it.",
    );
  }

  /** @param {ForkPoint} point */
  async #fork({ session, messageId, keepsTurn }) {
    this.#checkIdle(session);
    const { header, events } = await readSession(this.#ctx, session);
    const message = messagesIn(events).find(({ id }) => id === messageId);
    if (!message) throw new Error("that message is not in the session");
    const atSeq = keepsTurn ? message.end : message.cut;
    if (atSeq === undefined) return this.#createEmptySessionLike(header);
    const { sessionId } = await this.#ctx.sessionController.fork({ sessionId: session, atSeq });
    // The dropped prompt may have come along as queued input.
    this.#ctx.agents.get(sessionId)?.inbox.clear();
    return sessionId;
  }

  /**
   * Before the first turn there is no event to fork at.
   * @param {DshHeader} header
   */
  async #createEmptySessionLike({ id, cwd, agentPreset }) {
    const workspaces = this.#ctx.workspaceRegistry.list();
    const workspace = workspaces.find(({ path, sessionIds }) => sessionIds.includes(id) || path === cwd);
    const place = workspace ? { workspaceId: workspace.id } : { cwd };
    const preset = agentPreset ? { agentPreset } : {};
    const { sessionId } = await this.#ctx.sessionController.create({ ...place, ...preset });
    return sessionId;
  }
}
