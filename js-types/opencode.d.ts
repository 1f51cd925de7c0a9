// The part of opencode's plugin interfaces that opencode_plugin.js uses.

/** What a handler was given. `rewind hook opencode` reads the rest. */
interface OpencodePayload {
  /** The tool's call, in opencode 2. */
  id?: string;
  /** It has the tool's call in opencode 1. */
  input?: { callID?: string };
  [field: string]: unknown;
}

interface Opencode1Input {
  sessionID: string;
  callID?: string;
  tool?: string;
}

interface Opencode1Event {
  type: string;
  properties?: { sessionID?: string; info?: { id: string; parentID?: string }; error?: { name: string } };
}

interface Opencode1Hooks {
  "shell.env"(input: { sessionID?: string }, output: { env: Record<string, string> }): Promise<void>;
  "chat.message"(input: Opencode1Input, output: unknown): Promise<void>;
  "tool.execute.before"(input: Opencode1Input, output: unknown): Promise<void>;
  "tool.execute.after"(input: Opencode1Input): Promise<void>;
  event(given: { event: Opencode1Event }): Promise<void>;
}

interface Opencode2Payload extends OpencodePayload {
  sessionID: string;
  tool?: string;
  result?: { output?: { status?: string; shellID?: string } };
}

interface Opencode2Event {
  type: string;
  data: { sessionID: string; reason?: string };
}

type Opencode2Hook = (
  event: string,
  handler: (payload: Opencode2Payload) => Promise<void>,
) => Promise<unknown>;

interface Opencode2Context {
  location: { directory: string };
  session: { hook: Opencode2Hook; get(query: { sessionID: string }): Promise<{ parentID?: string }> };
  tool: { hook: Opencode2Hook };
  event: { subscribe(options: { types: string[]; signal: AbortSignal }): AsyncIterable<Opencode2Event> };
}
