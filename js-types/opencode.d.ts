// The part of opencode's plugin interfaces that opencode_plugin.js uses.

/** What a handler was given. `rewind hook opencode` reads the rest. */
interface OpencodePayload {
  /** The tool's call, in opencode 2. */
  id?: string;
  /** It has the tool's call in opencode 1. */
  input?: { callID?: string };
  [field: string]: unknown;
}

/** What `rewind hook opencode --reply` prints. At most one is set. */
interface RewindReply {
  /** To a command, for the user. */
  answer?: string;
  /** For the model. */
  note?: string;
  /** For the user, at a turn's end. */
  notice?: string;
}

interface Opencode1Context {
  directory: string;
  client: {
    tui: {
      showToast(request: { body: { message: string; variant: string; duration: number } }): Promise<unknown>;
    };
  };
}

interface Opencode1Part {
  id: string;
  sessionID: string;
  messageID: string;
  type: string;
  text?: string;
  synthetic?: boolean;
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
  "chat.message"(input: Opencode1Input, output: { parts: Opencode1Part[] }): Promise<void>;
  "tool.execute.before"(input: Opencode1Input, output: unknown): Promise<void>;
  "tool.execute.after"(input: Opencode1Input): Promise<void>;
  event(given: { event: Opencode1Event }): Promise<void>;
}

interface Opencode2Payload extends OpencodePayload {
  sessionID: string;
  messageID?: string;
  /** Of a request to the model. */
  messages?: { content?: { text?: string }[] }[];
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

interface Opencode2Command {
  name: string;
  description: string;
  execute(payload: Opencode2Payload): Promise<void>;
}

interface Opencode2Context {
  location: { directory: string };
  session: {
    hook: Opencode2Hook;
    get(query: { sessionID: string }): Promise<{ parentID?: string }>;
    wait(query: { sessionID: string }): Promise<unknown>;
    synthetic(message: {
      sessionID: string;
      text: string;
      description?: string;
      resume: boolean;
    }): Promise<unknown>;
  };
  command: {
    transform(change: (commands: { add(command: Opencode2Command): void }) => void): Promise<unknown>;
  };
  tool: { hook: Opencode2Hook };
  event: { subscribe(options: { types: string[]; signal: AbortSignal }): AsyncIterable<Opencode2Event> };
}
