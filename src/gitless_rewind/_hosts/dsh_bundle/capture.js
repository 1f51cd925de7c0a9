// Reporting turns and tools. Nothing here may throw: dsh would drop the user's message.
import { resolve } from "node:path";
import { lineageOf, textOf } from "./sessions.js";

// These write nothing themselves. A subagent's own tools are reported one by one.
const PASSIVE = /^(read|read_image|glob|grep|web_search|web_fetch|todo_write|skill|working_directory|subagent.*|ask_user.*)$/;
const PATH_ARGUMENT = { write: "file_path", edit: "file_path", str_replace_editor: "path" };

// Gives a function that tells whether a session, or one of its subagents, is at work.
export function capture(ctx, program) {
  const owners = new Map();

  function ownerOf({ header }) {
    if (!owners.has(header.id)) {
      const parent = header.origin === "subagent" && (owners.get(header.parentSession) ?? ctx.get("agents")?.get(header.parentSession)?.session);
      owners.set(header.id, parent?.header ? ownerOf(parent) : parent || { session: header.id, folder: header.cwd, queue: Promise.resolve() });
    }
    return owners.get(header.id);
  }

  // One at a time, so that a queued turn begins after the last one's end. After a failure no tool is held up.
  function report(session, describe) {
    try {
      const owner = ownerOf(session);
      const send = async () => {
        const event = await describe(owner, owner.session === session.header.id);
        if (event && owner.folder && (!owner.hasFailed || event.turn || event.kind === "end")) owner.hasFailed = !(await program.hook({ session: owner.session, folder: owner.folder, ...event }));
      };
      return (owner.queue = owner.queue.then(send).catch(() => {}));
    } catch {}
  }

  const begin = ({ agent, messages, turn }) =>
    report(agent.session, async (owner, isOwn) => {
      if (!isOwn) return;
      const opening = messages.find((message) => message.source?.kind === "user");
      const lineage = agent.session.header.parentSession && (!owner.isLinked || owner.hasFailed) ? await lineageOf(ctx, owner.session) : [];
      [owner.isLinked, owner.isOpen] = [true, true];
      return { kind: opening ? "begin" : "continue", turn, lineage, pid: process.pid, messageId: opening?.id, prompt: opening ? textOf(opening) : "" };
    });

  const end = (session) =>
    report(session, (owner, isOwn) => {
      if (!isOwn || !owner.isOpen) return;
      owner.isOpen = false;
      return { kind: "end" };
    });

  const step = (kind, { agent, name, callId, arguments: given }) =>
    report(agent.session, (owner, isOwn) => {
      const path = kind === "before" && given?.[PATH_ARGUMENT[name]];
      const base = ctx.get("workingDirectory")?.get(agent.session) ?? agent.session.header.cwd;
      owner.isOpen ||= isOwn;
      return { kind, tool: name, call: `${agent.session.header.id} ${callId}`, paths: typeof path === "string" ? [resolve(base, path)] : [] };
    });

  async function beforeStep(event, next) {
    const decision = await next();
    // dsh rejects a prompt to an archived session.
    if (event.step === 1 && decision?.kind !== "reject") await begin(event);
    return decision;
  }

  ctx.on("agent/pre-step", beforeStep, { prepend: true });
  ctx.on("agent/turn-stopping", ({ agent }) => end(agent.session));
  // A cancelled turn has no stopping event.
  ctx.on("session/event", (session, event) => void (event.type === "turn/end" && end(session)));
  ctx.on("tools/execute", async (call, next) => {
    if (!call.agent || PASSIVE.test(call.name)) return next();
    await step("before", call);
    try {
      return await next();
    } finally {
      await step("after", call);
    }
  });
  return (session) => [session, ...[...owners.keys()].filter((id) => owners.get(id).session === session)].some((id) => ctx.get("agents")?.get(id)?.status === "running");
}
