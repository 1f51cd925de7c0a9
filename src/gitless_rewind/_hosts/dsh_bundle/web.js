// Routes, commands and forks, for the web profile.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { BUNDLE } from "./program.js";
import { lineageOf, messagesIn, readSession } from "./sessions.js";

const VIEW = [join(BUNDLE, "view"), join(BUNDLE, "../../_web/static")].find(existsSync);
const LARGEST_BODY = 2 ** 20;
const refusal = (message) => ({ error: { message, hint: "" } });

export function serveWeb(ctx, program, isBusy) {
  const folders = new Map();
  const handovers = new Map();

  async function folderOf(id) {
    if (!folders.has(id)) folders.set(id, (ctx.agents.get(id)?.session ?? (await readSession(ctx, id))).header.cwd);
    return folders.get(id);
  }

  function checkIdle(id) {
    if (isBusy(id)) throw new Error("This session, or a subagent of it, is in the middle of a turn. Wait for it to end, or stop it.");
  }

  // What the program may have missed: forks that dsh made, and a turn's end.
  const news = async (id) => ({ lineage: await lineageOf(ctx, id), idle: isBusy(id) ? null : id });

  async function fork({ session, messageId, keepsTurn }) {
    checkIdle(session);
    const { header, events } = await readSession(ctx, session);
    const message = messagesIn(events).find(({ id }) => id === messageId);
    if (!message) throw new Error("that message is not in the session");
    const atSeq = keepsTurn ? message.end : message.cut;
    if (atSeq === undefined) {
      const workspace = ctx.workspaceRegistry.list().find(({ path, sessionIds }) => sessionIds.includes(session) || path === header.cwd);
      return (await ctx.sessionController.create({ ...(workspace ? { workspaceId: workspace.id } : { cwd: header.cwd }), ...(header.agentPreset && { agentPreset: header.agentPreset }) })).sessionId;
    }
    const { sessionId } = await ctx.sessionController.fork({ sessionId: session, atSeq });
    // The dropped prompt may have come along as queued input.
    ctx.agents.get(sessionId)?.inbox.clear();
    return sessionId;
  }

  // Holds back the session's next turn until the files and the fork are in place.
  async function change(id, request) {
    const agent = ctx.agents.get(id);
    checkIdle(id);
    let point;
    const ask = () => program.ask(request, (given) => fork((point = given)));
    const answer = await (agent ? agent.runMaintenance(ask) : ask());
    const plan = answer.document.plan?.session ? answer.document.plan : answer.document;
    if (!point || answer.status !== 200 || !plan.rescue) return answer;
    handovers.set(id, { session: plan.session, prompt: plan.prompt, original: point.archives && point.session });
    return answer;
  }

  // Only once the page has moved on, or it would be left on a session that has vanished.
  async function archive(id) {
    const { original } = handovers.get(id) ?? {};
    handovers.delete(id);
    const failed = async (error) => program.logFailure(await folderOf(id).catch(() => {}), `dsh did not archive ${original}: ${error.message}`);
    if (original) await ctx.workspaceController.archiveSession({ sessionId: original }).catch(failed);
  }
  const archiveSoon = (id) => handovers.has(id) && setTimeout(archive, 5000, id).unref();

  async function withTitles(timeline) {
    const query = ctx.get("sessionQuery");
    for (const branch of (timeline.branches ?? []).filter(({ host }) => host === "dsh").slice(-100)) {
      try {
        branch.title = (await query.readTitle(branch.session)).title || branch.title;
      } catch {}
    }
    return timeline;
  }

  async function answer(route, request) {
    const { searchParams, search } = new URL(request.url);
    const [id, { method }] = [searchParams.get("dsh"), request];
    if (route === "handover") return Response.json(method === "GET" ? (handovers.get(id) ?? {}) : (await archive(id), {}));
    const body = method === "POST" ? await request.text() : "";
    if (body.length > LARGEST_BODY) return Response.json(refusal("The body is larger than 1 MiB."), { status: 413 });
    const call = { route, method, body, query: search.slice(1), folder: await folderOf(id), ...(route === "sync" && (await news(id))) };
    const { status, document } = await (route === "rewind" && method === "POST" ? change(id, call) : program.ask(call));
    if (method === "POST") archiveSoon(id);
    return Response.json(route === "timeline" ? await withTitles(document) : document, { status });
  }

  // Only through dsh's guarded registration, which checks its cookie, Host and Origin.
  const register = (path, methods, fetch) => ctx.connection.fetch.register({ path: `/api/rewind/${path}`, methods, requestBody: "buffered", fetch });
  const routes = { timeline: ["GET"], version: ["GET"], summary: ["GET"], "file-diff": ["GET"], rewind: ["GET", "POST"], sync: ["POST"], handover: ["GET", "POST"] };
  for (const [route, methods] of Object.entries(routes)) {
    register(route, methods, (request) => answer(route, request).catch((error) => Response.json(refusal(error.message), { status: 409 })));
  }
  for (const name of VIEW ? readdirSync(VIEW, { recursive: true }).filter((file) => /\.(js|css)$/.test(file)) : []) {
    const headers = { "content-type": `text/${name.endsWith(".js") ? "javascript" : "css"}; charset=utf-8`, "cache-control": "no-cache" };
    register(`view/${name.replaceAll("\\", "/")}`, ["GET"], async () => new Response(readFileSync(join(VIEW, name)), { headers }));
  }

  async function command(name, { agent, rawInput }) {
    const { id, cwd } = agent.session.header;
    const request = { route: "command", name, session: id, folder: cwd, input: rawInput, ...(await news(id)), messages: messagesIn((await readSession(ctx, id)).events) };
    const isChange = name === "rewind" && /^\s*(?!list\s*$)\S+(\s+rewind)?\s*$/i.test(rawInput);
    const { document } = await (isChange ? change(id, request) : program.ask(request));
    archiveSoon(id);
    return { kind: document.kind ?? "error", text: document.text ?? document.error.message };
  }
  ctx.inject(["commands"], ({ commands }) => {
    const add = (name, description, hint) =>
      commands.register({ name, description, input: { hint }, handler: (call) => command(name, call).catch((error) => ({ kind: "error", text: error.message })) });
    add("rewind", "Go back to before one of your messages, files included", "list | <seq|messageId> [rewind|list-files|dry-run]");
    add("diff", "Show what changed since the last turn began, or between two checkpoints", "[FROM [TO]] | --project");
  });
}
