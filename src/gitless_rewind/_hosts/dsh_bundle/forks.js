// Making and naming a fork of a conversation.
import { agentPresetOf, limitAccess, modelAt, selectModel } from "./choices.js";
import { messagesIn, readSession, titleOf } from "./sessions.js";

const FORK_MARK = /^fork( \d+)?: /;

/**
 * Gives the new session's id.
 * @param {DshWebContext} ctx
 * @param {ForkPoint} point
 * @param {string} asker the session that the user is in, which need not be the one that is forked
 */
export async function forkAt(ctx, { session, messageId, keepsTurn }, asker) {
  const { header, events } = await readSession(ctx, session);
  const message = messagesIn(events).find(({ id }) => id === messageId);
  if (!message) throw new Error("that message is not in the session");
  const askersEvents = asker === session ? events : (await readSession(ctx, asker)).events;

  const atSeq = keepsTurn ? message.end : (message.cut ?? startOfFirstTurn(ctx, events));
  const { sessionId } =
    atSeq === undefined
      ? await createEmptySessionLike(ctx, header, events)
      : await ctx.sessionController.fork({ sessionId: session, atSeq });
  const agent = ctx.agents.get(sessionId);
  if (!agent) throw new Error("the new session did not start");
  // The dropped prompt may have come along as queued input.
  agent.inbox.clear();

  const untilMessage = events.filter(({ seq }) => seq < message.seq);
  const inherited = (await readSession(ctx, sessionId)).events;
  limitAccess(agent.session, inherited, [untilMessage, events, askersEvents]);
  const model = modelAt(events, message.seq);
  if (model) await selectModel(ctx, agent, model);
  return sessionId;
}

/**
 * dsh would copy the title. The mark goes first, where the sidebar cannot cut it off.
 * @param {DshWebContext} ctx
 * @param {string} original
 * @param {Plan} plan whose own title for the fork has a mark that no other fork has
 */
export async function nameFork(ctx, original, plan) {
  const ownTitle = plan.sessions.find(({ id }) => id === plan.session)?.title ?? "";
  const mark = FORK_MARK.exec(ownTitle)?.[0] ?? "fork: ";
  const title = (await titleOf(ctx, original)) ?? ownTitle;
  await ctx.sessionController.rename({ sessionId: plan.session, title: mark + title.replace(FORK_MARK, "") });
}

/**
 * A session with no turn has no tabs, is left out of the sidebar, and is reused by "New Session".
 * So the first turn is kept, empty. dsh 0.1.5, known by its lack of Unarchive, would keep all of it.
 * @param {DshWebContext} ctx
 * @param {DshEvent[]} events
 */
function startOfFirstTurn(ctx, events) {
  if (!ctx.workspaceController.unarchiveSession) return undefined;
  return events.find((event) => event.type === "turn/start")?.seq;
}

/**
 * @param {DshWebContext} ctx
 * @param {DshHeader} header
 * @param {DshEvent[]} events
 */
function createEmptySessionLike(ctx, header, events) {
  const { id, cwd } = header;
  const workspaces = ctx.workspaceRegistry.list();
  const workspace = workspaces.find(({ path, sessionIds }) => sessionIds.includes(id) || path === cwd);
  const place = workspace ? { workspaceId: workspace.id } : { cwd };
  return ctx.sessionController.create({ ...place, agentPreset: agentPresetOf(header, events) });
}
