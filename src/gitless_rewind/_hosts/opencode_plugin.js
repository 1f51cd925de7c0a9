// Written by `rewind install opencode`, for opencode 1 and 2. Nothing here may throw: the prompt would fail.
// The installer knows its own file by the sentence above, so that must not change.
import { spawn, spawnSync } from "node:child_process";

/** @type {{ program: string, timeout: number }} */
// @ts-expect-error: the installer finds the next line by its text, and fills it in.
const SETTINGS = {};

// Tools that write nothing themselves. A subagent's own tools are reported one by one.
const PASSIVE = /^(read|glob|grep|list|webfetch|websearch|todo\w*|task|subagent|question|skill)$/;
const INTERRUPTED = "session.execution.interrupted";
const HOOK_ARGUMENTS = ["hook", "opencode"];
/** @type {import("node:child_process").SpawnOptions} */
const SPAWN_OPTIONS = {
  timeout: SETTINGS.timeout,
  killSignal: "SIGKILL",
  stdio: ["pipe", "ignore", "ignore"],
  windowsHide: true,
};

// This file may be installed twice, for the user and for a project.
// In each folder, the copy loaded last reports.
/** @type {{ gitlessRewindCopies?: Map<string, string> } & typeof globalThis} */
const shared = globalThis;
shared.gitlessRewindCopies ??= new Map();
const reportingCopies = shared.gitlessRewindCopies;

function ignoreError() {
  // A missed event is better than a failed prompt.
}

/** Passes events on to `rewind hook opencode`. */
class Reporter {
  #directory;
  #parentOf;
  /** @type {Map<string | undefined, string | undefined>} The session of each tool call that is running. */
  #running = new Map();
  #queue = Promise.resolve();

  /**
   * @param {string} directory
   * @param {(session: string) => string | undefined | Promise<string | undefined>} parentOf
   */
  constructor(directory, parentOf) {
    this.#directory = directory;
    this.#parentOf = parentOf;
    reportingCopies.set(directory, import.meta.url);
  }

  /**
   * Events are sent one at a time. Resolves once this one and all before it have been.
   * @param {string} event
   * @param {string} session
   * @param {OpencodePayload} payload
   */
  report(event, session, payload, tool = "") {
    if (this.#isInCharge() && !PASSIVE.test(tool)) {
      this.#queue = this.#queue.then(() => this.#send(event, session, payload)).catch(ignoreError);
    }
    return this.#queue;
  }

  /**
   * Blocks, for a handler that opencode 1 does not wait for. It may be about to exit.
   * @param {string} event
   * @param {string | undefined} session
   * @param {OpencodePayload} payload
   */
  reportNow(event, session, payload) {
    if (!this.#isInCharge()) return;
    try {
      const input = this.#describe(event, session, payload);
      spawnSync(SETTINGS.program, HOOK_ARGUMENTS, { ...SPAWN_OPTIONS, input });
    } catch {
      ignoreError();
    }
  }

  #isInCharge() {
    return reportingCopies.get(this.#directory) === import.meta.url;
  }

  /**
   * @param {string} event
   * @param {string} session
   * @param {OpencodePayload} payload
   */
  async #send(event, session, payload) {
    const owner = await this.ownerOf(session);
    // A subagent's tools count, but not its prompt or its end.
    if (owner !== session && !event.includes("execute.")) return;
    await new Promise((resolve) => {
      const child = spawn(SETTINGS.program, HOOK_ARGUMENTS, SPAWN_OPTIONS);
      child.on("error", resolve);
      child.on("exit", resolve);
      child.stdin?.on("error", ignoreError);
      child.stdin?.end(this.#describe(event, owner, payload));
    });
  }

  /**
   * The session that the user talks to: this one or, for a subagent, its first ancestor.
   * @param {string} session
   * @returns {Promise<string>}
   */
  async ownerOf(session) {
    const parent = await this.#parentOf(session);
    return parent ? this.ownerOf(parent) : session;
  }

  /**
   * @param {string} event
   * @param {string | undefined} owner
   * @param {OpencodePayload} payload
   */
  #describe(event, owner, payload) {
    const call = payload.input?.callID ?? payload.id;
    if (event.endsWith("before")) this.#running.set(call, owner);
    if (event.endsWith("after")) this.#running.delete(call);
    if (event.endsWith("idle") || event === INTERRUPTED) this.#forgetCallsOf(owner);
    const isMidTurn = [...this.#running.values()].includes(owner);
    return JSON.stringify({ event, directory: this.#directory, owner, payload, isMidTurn });
  }

  /** @param {string | undefined} owner */
  #forgetCallsOf(owner) {
    for (const [call, session] of this.#running) {
      if (session === owner) this.#running.delete(call);
    }
  }
}

/**
 * For opencode 1.
 * @param {{ directory: string }} context
 * @returns {Promise<Opencode1Hooks>}
 */
async function server({ directory }) {
  /** @type {Map<string | undefined, string>} */
  const parents = new Map();
  /** @type {Set<string | undefined>} Sessions whose latest turn was cancelled. */
  const cancelled = new Set();
  const reporter = new Reporter(directory, (session) => parents.get(session));
  return {
    // So that a `rewind` which the agent runs knows whose turn it is in.
    async "shell.env"({ sessionID }, { env }) {
      if (sessionID) env._REWIND_RUN_SESSION = await reporter.ownerOf(sessionID);
    },
    "chat.message"(input, output) {
      cancelled.delete(input.sessionID);
      return reporter.report("chat.message", input.sessionID, { input, output });
    },
    "tool.execute.before"(input, output) {
      return reporter.report("tool.execute.before", input.sessionID, { input, output }, input.tool);
    },
    "tool.execute.after"(input) {
      return reporter.report("tool.execute.after", input.sessionID, { input }, input.tool);
    },
    async event({ event }) {
      const { sessionID, info, error } = event.properties ?? {};
      if (event.type === "session.created" && info?.parentID) parents.set(info.id, info.parentID);
      if (event.type === "session.error" && error?.name === "MessageAbortedError") cancelled.add(sessionID);
      if (event.type === "session.idle" && !parents.has(sessionID)) {
        reporter.reportNow(event.type, sessionID, { event, isInterrupted: cancelled.has(sessionID) });
      }
    },
  };
}

/**
 * For opencode 2. opencode 1 calls this too, without these hooks.
 * @param {Opencode2Context} ctx
 */
async function setup(ctx) {
  if (!ctx?.session?.hook || !ctx.tool?.hook) return;

  /** @param {string} sessionID */
  async function parentOf(sessionID) {
    try {
      const session = await ctx.session.get({ sessionID });
      return session.parentID;
    } catch {
      return undefined;
    }
  }

  const reporter = new Reporter(ctx.location.directory, parentOf);
  /** @type {Set<string>} Sessions in this folder that have a turn running. */
  const busy = new Set();
  await ctx.session.hook("prompt", (payload) => {
    busy.add(payload.sessionID);
    return reporter.report("prompt", payload.sessionID, payload);
  });
  await ctx.session.hook("experimental.idle", (payload) => {
    busy.delete(payload.sessionID);
    return reporter.report("experimental.idle", payload.sessionID, payload);
  });
  for (const event of ["execute.before", "execute.after"]) {
    // The tool's result is left out: it may be large.
    await ctx.tool.hook(event, ({ result, ...payload }) => {
      busy.add(payload.sessionID);
      const backgroundShell = result?.output?.status === "running" ? result.output.shellID : undefined;
      return reporter.report(event, payload.sessionID, { ...payload, backgroundShell }, payload.tool);
    });
  }
  const unloaded = new AbortController();
  reportInterruptions(ctx, reporter, busy, unloaded.signal).catch(ignoreError);
  return () => unloaded.abort();
}

/**
 * In opencode 2, a cancelled turn calls no hook.
 * @param {Opencode2Context} ctx
 * @param {Reporter} reporter
 * @param {Set<string>} busy
 * @param {AbortSignal} signal
 */
async function reportInterruptions(ctx, reporter, busy, signal) {
  for await (const { type, data } of ctx.event.subscribe({ types: [INTERRUPTED], signal })) {
    // A superseded run is followed at once by another, which this must not end.
    if (type === INTERRUPTED && data.reason !== "superseded" && busy.delete(data.sessionID)) {
      reporter.report(INTERRUPTED, data.sessionID, { sessionID: data.sessionID, isInterrupted: true });
    }
  }
}

export default { id: "gitless-rewind", server, setup };
