// Reporting turns and tools. Nothing here may throw: dsh would drop the user's message.
/** @import { Program } from "./program.js" */
import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import { lineageOf, textOf } from "./sessions.js";

// These write nothing themselves. A subagent's own tools are reported one by one.
const PASSIVE_TOOLS = new Set([
  "read",
  "read_image",
  "glob",
  "grep",
  "web_search",
  "web_fetch",
  "todo_write",
  "skill",
  "working_directory",
]);
const PASSIVE_PREFIXES = ["subagent", "ask_user"];
/** @type {Record<string, string>} The argument that names the file which a tool writes. */
const PATH_ARGUMENT = { write: "file_path", edit: "file_path", str_replace_editor: "path" };
const SHELL_TOOLS = new Set(["bash", "pwsh"]);

/**
 * @typedef {object} Owner A session that the user talks to. Its subagents' work counts as its own.
 * @property {string} session
 * @property {string} folder
 * @property {Promise<HookReply>} queue Resolves once all of its events so far have been sent.
 * @property {string} [notice] For the user, once the turn has ended.
 * @property {boolean} [isInTurn]
 * @property {boolean} [hasSentLineage]
 * @property {boolean} [hasFailed] Whether the program failed on the last event.
 */

/**
 * Makes an event when its turn in the queue has come, or null if there is nothing to report.
 * @callback Describe
 * @param {Owner} owner
 * @param {boolean} isSubagent
 * @returns {HookEvent | null | Promise<HookEvent | null>}
 */

export class Capture {
  /**
   * Only the web profile has a chat.
   * @type {((session: string, text: string) => Promise<void>) | undefined}
   */
  showNotice;

  #ctx;
  #program;
  /** @type {Map<string | undefined, Owner>} By the id of each session and subagent. */
  #owners = new Map();

  /**
   * @param {DshContext} ctx
   * @param {Program} program
   */
  constructor(ctx, program) {
    this.#ctx = ctx;
    this.#program = program;
  }

  listen() {
    this.#ctx.on(
      "agent/pre-step",
      async (step, next) => {
        const decision = await next();
        // dsh rejects a prompt to an archived session.
        if (step.step !== 1 || decision?.kind === "reject") return decision;
        const { note } = await this.#reportBegin(step);
        return note && decision?.messages
          ? { ...decision, messages: [...decision.messages, noteMessage(note)] }
          : decision;
      },
      { prepend: true },
    );
    this.#ctx.on("agent/turn-stopping", async ({ agent }) => {
      await this.#reportEnd(agent.session, false);
    });
    // A cancelled turn has no stopping event.
    this.#ctx.on("session/event", (session, event) => {
      if (event.type === "turn/end") this.#afterTurn(session, event.data?.reason?.kind === "aborted");
    });
    this.#ctx.on("tools/execute", async (call, next) => {
      if (!call.agent || isPassive(call.name)) return next();
      await this.#reportTool("before", call.agent.session, call);
      let result;
      try {
        result = await next();
        return result;
      } finally {
        await this.#reportTool("after", call.agent.session, call, result);
      }
    });
  }

  /**
   * Whether a session, or one of its subagents, is at work.
   * @param {string} session
   */
  isBusy(session) {
    const agents = this.#ctx.get("agents");
    if (agents?.get(session)?.status === "running") return true;
    for (const [id, owner] of this.#owners) {
      if (owner.session === session && agents?.get(id)?.status === "running") return true;
    }
    return false;
  }

  /** @param {DshStep} step */
  #reportBegin({ agent, messages, turn }) {
    return this.#report(agent.session, async (owner, isSubagent) => {
      if (isSubagent) return null;
      const opening = messages.find((message) => message.source?.kind === "user");
      const isFork = Boolean(agent.session.header.parentSession);
      const needsLineage = isFork && (!owner.hasSentLineage || owner.hasFailed);
      const lineage = needsLineage ? await lineageOf(this.#ctx, owner.session) : [];
      owner.hasSentLineage = true;
      owner.isInTurn = true;
      const event = { turn, lineage, pid: process.pid, cwd: this.#folderOf(agent.session) };
      if (!opening) return { kind: "continue", ...event, prompt: "" };
      return { kind: "begin", ...event, messageId: opening.id, prompt: textOf(opening) };
    });
  }

  /**
   * @param {DshSession} session
   * @param {boolean} isInterrupted
   */
  #reportEnd(session, isInterrupted) {
    return this.#report(session, (owner, isSubagent) => {
      if (isSubagent || !owner.isInTurn) return null;
      owner.isInTurn = false;
      return { kind: "end", isInterrupted, cwd: this.#folderOf(session), jobs: this.#runningJobs(owner) };
    });
  }

  /**
   * The notice waits until now, or dsh would fold it away with the turn's tools.
   * @param {DshSession} session
   * @param {boolean} isInterrupted
   */
  async #afterTurn(session, isInterrupted) {
    await this.#reportEnd(session, isInterrupted);
    const owner = this.#owners.get(session.header.id);
    if (!owner?.notice || owner.session !== session.header.id) return;
    const { notice } = owner;
    owner.notice = undefined;
    await this.showNotice?.(owner.session, notice).catch(() => {
      // `rewind status` and the rewind dialog say the same.
    });
  }

  /**
   * @param {"before" | "after"} kind
   * @param {DshSession} session
   * @param {DshToolCall} call
   * @param {DshToolResult} [result]
   */
  #reportTool(kind, session, call, result) {
    return this.#report(session, (owner, isSubagent) => {
      if (!isSubagent) owner.isInTurn = true;
      const cwd = this.#folderOf(session);
      const event = { kind, tool: call.name, call: `${session.header.id} ${call.callId}`, cwd };
      if (SHELL_TOOLS.has(call.name)) {
        const command = textArgument(call, "command");
        const workdir = resolve(cwd, textArgument(call, "workdir"));
        return { ...event, command, cwd: workdir, job: result?.value?.jobId };
      }
      const path = textArgument(call, PATH_ARGUMENT[call.name]);
      return { ...event, paths: path ? [resolve(cwd, path)] : [] };
    });
  }

  /**
   * Where relative paths start. The `working_directory` tool moves it.
   * @param {DshSession} session
   */
  #folderOf(session) {
    return this.#ctx.get("workingDirectory")?.get(session) ?? session.header.cwd;
  }

  /**
   * The ids of the background jobs of a session and its subagents.
   * @param {Owner} owner
   */
  #runningJobs(owner) {
    const sessions = [...this.#owners.keys()].filter((id) => this.#owners.get(id) === owner);
    const jobs = sessions.flatMap((id) => this.#ctx.get("jobs")?.list(id) ?? []);
    return jobs.filter((job) => ["running", "stopping"].includes(job.status)).map((job) => job.id);
  }

  /**
   * One event at a time, so that a queued turn begins after the last one's end.
   * @param {DshSession} session
   * @param {Describe} describe
   * @returns {Promise<HookReply>}
   */
  async #report(session, describe) {
    try {
      const owner = this.#ownerOf(session);
      const isSubagent = owner.session !== session.header.id;
      owner.queue = owner.queue.then(() => this.#send(owner, isSubagent, describe));
      return await owner.queue;
    } catch {
      return {}; // A missed event is better than a dropped message.
    }
  }

  /**
   * Never rejects, so that the queue goes on.
   * @param {Owner} owner
   * @param {boolean} isSubagent
   * @param {Describe} describe
   * @returns {Promise<HookReply>}
   */
  async #send(owner, isSubagent, describe) {
    try {
      const event = await describe(owner, isSubagent);
      if (!event || !owner.folder) return {};
      // After a failure no tool is held up. The program is tried again when a turn begins or ends.
      if (owner.hasFailed && !event.turn && event.kind !== "end") return {};
      const reply = await this.#program.hook({ session: owner.session, folder: owner.folder, ...event });
      owner.hasFailed = reply.hasFailed;
      owner.notice ??= reply.notice;
      return reply;
    } catch {
      return {}; // A missed event is better than a dropped message.
    }
  }

  /**
   * @param {DshSession} session
   * @returns {Owner}
   */
  #ownerOf({ header }) {
    let owner = this.#owners.get(header.id);
    if (!owner && header.origin === "subagent") owner = this.#ownerOfParent(header);
    owner ??= { session: header.id, folder: header.cwd, queue: Promise.resolve({}) };
    this.#owners.set(header.id, owner);
    return owner;
  }

  /** @param {DshHeader} header a subagent's */
  #ownerOfParent({ parentSession }) {
    const known = this.#owners.get(parentSession);
    if (known) return known;
    const parent = this.#ctx.get("agents")?.get(parentSession)?.session;
    return parent ? this.#ownerOf(parent) : undefined;
  }
}

/**
 * Context, as dsh's own plugins add it: the model reads it, and it is not taken for the user's words.
 * @param {string} text
 */
function noteMessage(text) {
  const source = { kind: "rewind", form: "notice", summary: "Files were restored with rewind" };
  return { id: randomUUID(), role: "user", content: [{ type: "text", text }], source };
}

/**
 * Empty if the model gave anything but text.
 * @param {DshToolCall} call
 * @param {string} name
 */
function textArgument(call, name) {
  const value = call.arguments?.[name];
  return typeof value === "string" ? value : "";
}

/** @param {string} tool */
function isPassive(tool) {
  return PASSIVE_TOOLS.has(tool) || PASSIVE_PREFIXES.some((prefix) => tool.startsWith(prefix));
}
