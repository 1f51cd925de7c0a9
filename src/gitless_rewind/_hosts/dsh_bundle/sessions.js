// What dsh knows about a session. Without its query service, only live sessions can be read.
export const textOf = (message) => (message.content ?? []).filter((part) => part.type === "text").map((part) => part.text).join("\n");

export async function readSession(ctx, id) {
  const query = ctx.get("sessionQuery");
  if (!query) {
    const { session } = ctx.get("agents")?.get(id) ?? {};
    if (!session) throw new Error(`dsh has no open session ${id}`);
    return { header: session.header, inherited: session.inheritedEventCount, events: session.snapshotEvents() };
  }
  const seen = await query.observeSession(id);
  try {
    return { header: seen.header, inherited: seen.inheritedEventCount, events: [...seen.events] };
  } finally {
    seen[Symbol.dispose]();
  }
}

// The forks from the root down to this session, as far as they can be read.
export async function lineageOf(ctx, id) {
  const forks = [];
  while (id && forks.length < 200) {
    const { header, inherited, events } = await readSession(ctx, id).catch(() => ({}));
    if (!header?.parentSession || header.origin === "subagent") break;
    const inheritedTurns = events.slice(0, inherited).findLast((event) => event.type === "turn/start")?.data.turn ?? 0;
    forks.unshift({ id, parent: header.parentSession, inheritedTurns, createdAt: +new Date(header.createdAt) });
    id = header.parentSession;
  }
  return forks;
}

// The user's messages. `cut` is the end of the turn before, and `end` that of their own.
export function messagesIn(events) {
  const messages = [];
  let turn, cut;
  for (const { type, seq, data } of events) {
    if (type === "turn/start") turn = data.turn;
    if (type === "user/message" && data.source?.kind === "user") messages.push({ seq, turn, cut, id: data.id, text: textOf(data), opens: messages.at(-1)?.turn !== turn });
    if (type === "turn/end") {
      cut = seq;
      for (let place = messages.length - 1; messages[place]?.turn === turn; place--) messages[place].end = seq;
    }
  }
  return messages;
}
