// What dsh knows about a session.
const LONGEST_LINEAGE = 200;

/**
 * @typedef {object} UserMessage
 * @property {string} id
 * @property {string} text
 * @property {number} seq Its event's number, as `cut` and `end` are.
 * @property {number} [turn]
 * @property {boolean} opens Whether it is the first of its turn.
 * @property {number} [cut] The end of the turn before.
 * @property {number} [end] The end of its own turn.
 */

/** @param {DshMessage} message */
export function textOf(message) {
  const parts = (message.content ?? []).filter((part) => part.type === "text");
  return parts.map((part) => part.text).join("\n");
}

/**
 * Without dsh's query service, only live sessions can be read. `inherited` counts a parent's events.
 * @param {DshContext} ctx
 * @param {string} id
 */
export async function readSession(ctx, id) {
  const query = ctx.get("sessionQuery");
  if (!query) {
    const session = ctx.get("agents")?.get(id)?.session;
    if (!session) throw new Error(`dsh has no open session ${id}`);
    return {
      header: session.header,
      inherited: session.inheritedEventCount,
      events: session.snapshotEvents(),
    };
  }
  const observed = await query.observeSession(id);
  try {
    return { header: observed.header, inherited: observed.inheritedEventCount, events: [...observed.events] };
  } finally {
    observed[Symbol.dispose]();
  }
}

/**
 * The forks from the root down to this session, as far as they can be read.
 * @param {DshContext} ctx
 * @param {string} sessionId
 */
export async function lineageOf(ctx, sessionId) {
  const forks = [];
  let id = sessionId;
  while (id && forks.length < LONGEST_LINEAGE) {
    const session = await readSession(ctx, id).catch(() => null);
    const parent = session?.header?.parentSession;
    if (!parent || session.header.origin === "subagent") break;
    const inheritedEvents = session.events.slice(0, session.inherited);
    const lastStart = inheritedEvents.findLast((event) => event.type === "turn/start");
    const createdAt = new Date(session.header.createdAt).getTime();
    forks.unshift({ id, parent, inheritedTurns: lastStart?.data.turn ?? 0, createdAt });
    id = parent;
  }
  return forks;
}

/**
 * The user's messages.
 * @param {DshEvent[]} events
 */
export function messagesIn(events) {
  /** @type {UserMessage[]} */
  const messages = [];
  let turn;
  let cut;
  for (const event of events) {
    if (event.type === "turn/start") {
      turn = event.data.turn;
    } else if (event.type === "user/message" && event.data.source?.kind === "user") {
      const opens = messages.at(-1)?.turn !== turn;
      messages.push({ seq: event.seq, turn, cut, id: event.data.id, text: textOf(event.data), opens });
    } else if (event.type === "turn/end") {
      cut = event.seq;
      endLastTurn(messages, turn, event.seq);
    }
  }
  return messages;
}

/**
 * @param {UserMessage[]} messages
 * @param {number | undefined} turn
 * @param {number} end
 */
function endLastTurn(messages, turn, end) {
  const first = messages.findLastIndex((message) => message.turn !== turn) + 1;
  for (const message of messages.slice(first)) message.end = end;
}

/**
 * @param {DshContext} ctx
 * @param {string} id
 */
export async function titleOf(ctx, id) {
  try {
    return (await ctx.get("sessionQuery")?.readTitle(id))?.title;
  } catch {
    return undefined;
  }
}
