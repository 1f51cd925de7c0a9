// Written by `rewind install opencode`, for opencode 1 and 2. The installer knows its file by that sentence.
// Nothing here may throw, or the prompt would fail. The one exception keeps a command of ours from the model.
import { spawn, spawnSync } from "node:child_process";

/** @type {{ program: string, timeout: number }} */
// @ts-expect-error: the installer finds the next line by its text, and fills it in.
const SETTINGS = {};

// Tools that write nothing themselves. A subagent's own tools are reported one by one.
const PASSIVE = /^(read|glob|grep|list|webfetch|websearch|todo\w*|task|subagent|question|skill)$/;
// In opencode 2, a turn that ends in one of these calls no hook.
const CUT_SHORT = ["session.execution.interrupted", "session.execution.failed"];
const HOOK_ARGUMENTS = ["hook", "opencode", "--reply"];
const TOAST_MILLISECONDS = 20_000;
// What the model would read in place of a message for the user. It is taken out of each request.
const STAND_IN = "(rewind showed the user a message.)";
const USAGE = `/rewind takes undo, redo, yes, list, changes, restore N or undelete.
If you gave it one of those, run \`rewind doctor\` in a terminal.`;
/** @type {import("node:child_process").SpawnOptions} */
const SPAWN_OPTIONS = {
  timeout: SETTINGS.timeout,
  killSignal: "SIGKILL",
  stdio: ["pipe", "pipe", "ignore"],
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

/**
 * @param {unknown} output What the hook printed.
 * @returns {RewindReply}
 */
function replyIn(output) {
  try {
    const fields = Object.entries(JSON.parse(String(output)));
    return Object.fromEntries(fields.filter(([, value]) => typeof value === "string"));
  } catch {
    return {};
  }
}

/**
 * @param {string} input
 * @returns {Promise<RewindReply>}
 */
function runHook(input) {
  return new Promise((resolve) => {
    const child = spawn(SETTINGS.program, HOOK_ARGUMENTS, SPAWN_OPTIONS);
    let output = "";
    // The time limit ends only the program. A child of its own could keep the pipe open.
    const timer = setTimeout(finish, SETTINGS.timeout);
    function finish() {
      clearTimeout(timer);
      child.stdout?.destroy();
      resolve(replyIn(output));
    }
    child.on("error", finish);
    child.on("close", finish);
    child.stdout?.setEncoding("utf8").on("data", (text) => {
      output += text;
    });
    child.stdin?.on("error", ignoreError);
    child.stdin?.end(input);
  });
}

/** Passes events on to `rewind hook opencode`, and gives its replies. */
class Reporter {
  #directory;
  #parentOf;
  /** @type {Map<string | undefined, string | undefined>} The session of each tool call that is running. */
  #running = new Map();
  /** @type {Promise<unknown>} */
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
   * @returns {Promise<RewindReply>}
   */
  report(event, session, payload, tool = "") {
    // opencode runs a command in one copy only, which need not be the one in charge.
    const isWanted = (this.#isInCharge() || event === "command") && !PASSIVE.test(tool);
    const reply = this.#queue
      .then(() => (isWanted ? this.#send(event, session, payload) : {}))
      .catch(() => ({}));
    this.#queue = reply;
    return reply;
  }

  /**
   * Blocks, for a handler that opencode 1 does not wait for. It may be about to exit.
   * @param {string} event
   * @param {string | undefined} session
   * @param {OpencodePayload} payload
   * @returns {RewindReply}
   */
  reportNow(event, session, payload) {
    if (!this.#isInCharge()) return {};
    try {
      const input = this.#describe(event, session, payload);
      return replyIn(spawnSync(SETTINGS.program, HOOK_ARGUMENTS, { ...SPAWN_OPTIONS, input }).stdout);
    } catch {
      return {};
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
    if (owner !== session && !event.includes("execute.")) return {};
    return runHook(this.#describe(event, owner, payload));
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
    if (event.endsWith("idle") || CUT_SHORT.includes(event)) this.#forgetCallsOf(owner);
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
 * @param {Opencode1Context} context
 * @returns {Promise<Opencode1Hooks>}
 */
async function server({ directory, client }) {
  /** @type {Map<string | undefined, string>} */
  const parents = new Map();
  /** @type {Set<string | undefined>} Sessions whose latest turn was cancelled. */
  const cancelled = new Set();
  /** @type {Set<string | undefined>} A session also goes idle after a `!command`, which is no turn. */
  const prompted = new Set();
  const reporter = new Reporter(directory, (session) => parents.get(session));

  /**
   * @param {string | undefined} session
   * @param {Opencode1Event} event
   */
  async function endTurn(session, event) {
    const isInterrupted = cancelled.has(session);
    const { notice } = reporter.reportNow(event.type, session, { event, isInterrupted });
    if (notice && prompted.has(session)) await showToast(client, notice).catch(ignoreError);
  }

  return {
    // So that a `rewind` which the agent runs knows whose turn it is in.
    async "shell.env"({ sessionID }, { env }) {
      if (sessionID) env._REWIND_RUN_SESSION = await reporter.ownerOf(sessionID);
    },
    async "chat.message"(input, output) {
      cancelled.delete(input.sessionID);
      prompted.add(input.sessionID);
      const { note } = await reporter.report("chat.message", input.sessionID, { input, output });
      const last = output.parts?.at(-1);
      if (note && last) {
        // Parts are kept in the order of their ids. The user does not see a synthetic one.
        const { id, sessionID, messageID } = last;
        output.parts.push({ id: `${id}r`, sessionID, messageID, type: "text", text: note, synthetic: true });
      }
    },
    async "tool.execute.before"(input, output) {
      await reporter.report("tool.execute.before", input.sessionID, { input, output }, input.tool);
    },
    async "tool.execute.after"(input) {
      await reporter.report("tool.execute.after", input.sessionID, { input }, input.tool);
    },
    async event({ event }) {
      const { sessionID, info, error } = event.properties ?? {};
      if (event.type === "session.created" && info?.parentID) parents.set(info.id, info.parentID);
      if (event.type === "session.error" && error?.name === "MessageAbortedError") cancelled.add(sessionID);
      if (event.type === "session.idle" && !parents.has(sessionID)) await endTurn(sessionID, event);
    },
  };
}

/**
 * @param {Opencode1Context["client"]} client
 * @param {string} message
 */
async function showToast(client, message) {
  await client.tui.showToast({ body: { message, variant: "warning", duration: TOAST_MILLISECONDS } });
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
  /** @type {Map<string, string | undefined>} Sessions here with a turn running, and its prompt's id. */
  const busy = new Map();
  await ctx.session.hook("prompt", async (payload) => {
    const { sessionID } = payload;
    const runningTurn = busy.get(sessionID);
    const { answer, note } = await reporter.report("prompt", sessionID, { ...payload, runningTurn });
    if (answer) {
      await show(ctx, sessionID, answer);
      throw new Error("rewind answered this itself, so it was not sent to the model.");
    }
    busy.set(sessionID, payload.messageID);
    if (note) await addMessage(ctx, { sessionID, text: note });
  });
  await ctx.session.hook("experimental.idle", async (payload) => {
    busy.delete(payload.sessionID);
    const { notice } = await reporter.report("experimental.idle", payload.sessionID, payload);
    if (notice) showWhenIdle(ctx, payload.sessionID, notice).catch(ignoreError);
  });
  for (const event of ["execute.before", "execute.after"]) {
    // The tool's result is left out: it may be large.
    await ctx.tool.hook(event, async ({ result, ...payload }) => {
      busy.set(payload.sessionID, busy.get(payload.sessionID));
      const backgroundShell = result?.output?.status === "running" ? result.output.shellID : undefined;
      await reporter.report(event, payload.sessionID, { ...payload, backgroundShell }, payload.tool);
    });
  }
  await addCommand(ctx, reporter, busy).catch(ignoreError);
  await hideStandIns(ctx).catch(ignoreError);
  const unloaded = new AbortController();
  reportInterruptions(ctx, reporter, busy, unloaded.signal).catch(ignoreError);
  return () => unloaded.abort();
}

/**
 * @param {Opencode2Context} ctx
 * @param {Reporter} reporter
 * @param {Map<string, string | undefined>} busy
 */
async function addCommand(ctx, reporter, busy) {
  /** @param {Opencode2Payload} payload */
  async function execute(payload) {
    const runningTurn = busy.get(payload.sessionID);
    const { answer } = await reporter.report("command", payload.sessionID, { ...payload, runningTurn });
    await show(ctx, payload.sessionID, answer ?? USAGE);
  }
  const description = "undo, redo, yes, list, changes, restore N, undelete";
  await ctx.command.transform((commands) => commands.add({ name: "rewind", description, execute }));
}

/**
 * Adds to the conversation, and starts no request. The model gets `text`, and the user sees `description`.
 * @param {Opencode2Context} ctx
 * @param {{ sessionID: string, text: string, description?: string }} message
 */
async function addMessage(ctx, message) {
  try {
    await ctx.session.synthetic({ ...message, resume: false });
  } catch {
    ignoreError();
  }
}

/**
 * @param {Opencode2Context} ctx
 * @param {string} sessionID
 * @param {string} description
 */
function show(ctx, sessionID, description) {
  return addMessage(ctx, { sessionID, text: STAND_IN, description });
}

/**
 * A message that is added any sooner would make the model go on.
 * @param {Opencode2Context} ctx
 * @param {string} sessionID
 * @param {string} notice
 */
async function showWhenIdle(ctx, sessionID, notice) {
  await ctx.session.wait({ sessionID });
  await show(ctx, sessionID, notice);
}

/** @param {Opencode2Context} ctx */
async function hideStandIns(ctx) {
  await ctx.session.hook("context", async (request) => {
    // The last stays: a request cannot end with the model's own words.
    request.messages = request.messages?.filter(
      (message, place, all) => message.content?.[0]?.text !== STAND_IN || place === all.length - 1,
    );
  });
}

/**
 * @param {Opencode2Context} ctx
 * @param {Reporter} reporter
 * @param {Map<string, string | undefined>} busy
 * @param {AbortSignal} signal
 */
async function reportInterruptions(ctx, reporter, busy, signal) {
  for await (const { type, data } of ctx.event.subscribe({ types: CUT_SHORT, signal })) {
    const { sessionID } = data;
    // A superseded run is followed at once by another, which this must not end.
    if (CUT_SHORT.includes(type) && data.reason !== "superseded" && busy.delete(sessionID)) {
      const { notice } = await reporter.report(type, sessionID, { sessionID, isInterrupted: true });
      if (notice) showWhenIdle(ctx, sessionID, notice).catch(ignoreError);
    }
  }
}

export default { id: "gitless-rewind", server, setup };
