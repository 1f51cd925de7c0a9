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
  properties?: { sessionID?: string; info?: { id: string; parentID?: string } };
}

interface Opencode1Hooks {
  "chat.message"(input: Opencode1Input, output: unknown): Promise<void>;
  "tool.execute.before"(input: Opencode1Input, output: unknown): Promise<void>;
  "tool.execute.after"(input: Opencode1Input): Promise<void>;
  event(given: { event: Opencode1Event }): Promise<void>;
}

type Opencode2Hook = (
  event: string,
  handler: (payload: OpencodePayload & { sessionID: string; tool?: string }) => Promise<void>,
) => Promise<unknown>;

interface Opencode2Context {
  location: { directory: string };
  session: { hook: Opencode2Hook; get(query: { sessionID: string }): Promise<{ parentID?: string }> };
  tool: { hook: Opencode2Hook };
}
