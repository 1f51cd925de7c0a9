// Written by `rewind install opencode`, for opencode 1 and 2. Nothing here may throw: the prompt would fail.
import { spawn, spawnSync } from "node:child_process";

const SETTINGS = {};
const PASSIVE = /^(read|glob|grep|list|webfetch|websearch|todo\w*|task|subagent|question|skill)$/;

function reporter(directory, parentOf) {
  const running = new Map();
  let queue = Promise.resolve();
  const options = { timeout: SETTINGS.timeout, killSignal: "SIGKILL", stdio: ["pipe", "ignore", "ignore"], windowsHide: true };

  function describe(event, owner, payload) {
    const call = payload.input?.callID ?? payload.id;
    if (event.endsWith("before")) running.set(call, owner);
    if (event.endsWith("after")) running.delete(call);
    if (event.endsWith("idle")) for (const [other, session] of running) if (session === owner) running.delete(other);
    return JSON.stringify({ event, directory, owner, payload, isMidTurn: [...running.values()].includes(owner) });
  }

  async function send(event, session, payload) {
    let owner = session;
    for (let parent; (parent = await parentOf(owner)); ) owner = parent;
    if (owner !== session && !event.includes("execute")) return;
    await new Promise((done) => {
      const child = spawn(SETTINGS.program, ["hook", "opencode"], options).on("error", done).on("exit", done);
      child.stdin.on("error", () => {}).end(describe(event, owner, payload));
    });
  }

  return {
    report: (event, session, payload, tool = "") => (PASSIVE.test(tool) ? queue : (queue = queue.then(() => send(event, session, payload)).catch(() => {}))),
    // opencode 1 does not wait for this handler, and may be about to exit.
    reportNow(event, session, payload) {
      try {
        spawnSync(SETTINGS.program, ["hook", "opencode"], { ...options, input: describe(event, session, payload) });
      } catch {}
    },
  };
}

export default {
  id: "gitless-rewind",

  async server({ directory }) {
    const parents = new Map();
    const { report, reportNow } = reporter(directory, (session) => parents.get(session));
    return {
      "chat.message": (input, output) => report("chat.message", input.sessionID, { input, output }),
      "tool.execute.before": (input, output) => report("tool.execute.before", input.sessionID, { input, output }, input.tool),
      "tool.execute.after": (input) => report("tool.execute.after", input.sessionID, { input }, input.tool),
      async event({ event }) {
        const { sessionID, info } = event.properties ?? {};
        if (event.type === "session.created" && info?.parentID) parents.set(info.id, info.parentID);
        if (event.type === "session.idle" && !parents.has(sessionID)) reportNow(event.type, sessionID, { event });
      },
    };
  },

  // opencode 1 calls this too, without these hooks.
  async setup(ctx) {
    if (!ctx?.session?.hook || !ctx.tool?.hook) return;
    async function parentOf(sessionID) {
      try {
        return (await ctx.session.get({ sessionID })).parentID;
      } catch {}
    }
    const { report } = reporter(ctx.location.directory, parentOf);
    for (const event of ["prompt", "experimental.idle"]) await ctx.session.hook(event, (payload) => report(event, payload.sessionID, payload));
    for (const event of ["execute.before", "execute.after"]) await ctx.tool.hook(event, ({ result, ...payload }) => report(event, payload.sessionID, payload, payload.tool));
  },
};
