// The part of dsh's server interface that the bundle uses, and what the bundle says to `rewind`.

/** The bundle's settings, from cordis.patch.yml. */
interface BundleConfig {
  program?: string;
  ledger?: string;
  timeoutSeconds?: number;
  archiveOriginalSession?: boolean;
}

interface DshHeader {
  id: string;
  cwd: string;
  createdAt: string | number;
  origin?: string;
  parentSession?: string;
  agentPreset?: string;
}

interface DshMessage {
  id: string;
  source?: { kind: string };
  content?: { type: string; text?: string }[];
}

interface DshModel {
  provider: string;
  model: string;
  reasoningEffort?: string;
}

/** The events that record the user's choices, with their data. */
interface DshChoices {
  "permission/preset": { preset: string };
  "sandbox/mode": { mode: string };
  "approval/policy": { policy: string };
  "plan/mode": { active: boolean };
  "model/selection": DshModel;
  "agent-preset/selected": { agentPreset: string };
}

interface DshRequestHeader {
  config: DshModel;
  adapterDefaults?: { reasoningEffort?: boolean };
}

/** dsh has more types of event, which the bundle passes over. */
type DshEvent =
  | { type: "turn/start"; seq: number; data: { turn: number } }
  | { type: "turn/end"; seq: number; data?: { reason?: { kind: string } } }
  | { type: "user/message"; seq: number; data: DshMessage }
  | { type: "request/header"; seq: number; data: { header: DshRequestHeader } }
  | { [Type in keyof DshChoices]: { type: Type; seq: number; data: DshChoices[Type] } }[keyof DshChoices];

interface DshSession {
  header: DshHeader;
  inheritedEventCount: number;
  snapshotEvents(): DshEvent[];
  append<Type extends keyof DshChoices>(type: Type, data: DshChoices[Type]): void;
}

interface DshAgent {
  session: DshSession;
  status: string;
  inbox: { clear(): void };
  runMaintenance<Result>(work: () => Promise<Result>): Promise<Result>;
}

interface DshStep {
  agent: DshAgent;
  messages: DshMessage[];
  turn: number;
  step: number;
}

interface DshToolCall {
  agent?: DshAgent;
  name: string;
  callId: string;
  arguments?: Record<string, unknown>;
}

interface DshToolResult {
  /** A shell command that goes on in the background has a job. */
  value?: { jobId?: string };
}

interface DshCommandCall {
  agent: DshAgent;
  rawInput: string;
  signal: AbortSignal;
}

interface DshObservation extends Disposable {
  header: DshHeader;
  inheritedEventCount: number;
  events: Iterable<DshEvent>;
}

interface DshServices {
  agents: { get(id: string | undefined): DshAgent | undefined };
  jobs: { list(session: string | undefined): { id: string; status: string }[] };
  workingDirectory: { get(session: DshSession): string | undefined };
  sessionQuery: {
    observeSession(id: string): Promise<DshObservation>;
    readTitle(id: string): Promise<{ title?: string }>;
  };
  connection: {
    fetch: {
      register(route: {
        path: string;
        methods: string[];
        requestBody: "buffered";
        fetch(request: Request): Promise<Response>;
      }): void;
    };
  };
  sessionController: {
    create(options: {
      workspaceId?: string;
      cwd?: string;
      agentPreset?: string;
    }): Promise<{ sessionId: string }>;
    fork(options: { sessionId: string; atSeq: number }): Promise<{ sessionId: string }>;
    rename(options: { sessionId: string; title: string }): Promise<unknown>;
    resolveAgent(session: string): Promise<{ agent?: DshAgent; error?: Error }>;
    selectModel(options: DshModel & { sessionId: string }): Promise<unknown>;
    /** Not part of dsh's public interface. */
    agents?: { selectForNextRequest?(agent: DshAgent, model: DshModel): void };
  };
  workspaceController: {
    archiveSession(options: { sessionId: string }): Promise<unknown>;
    unarchiveSession?(options: { sessionId: string }): Promise<unknown>;
  };
  workspaceRegistry: {
    archivedSessionIds?: string[];
    list(): { id: string; path: string; sessionIds: string[] }[];
  };
  commands: {
    execute(agent: DshAgent, line: string, attachments: [], signal: AbortSignal): Promise<unknown>;
    register(command: {
      name: string;
      description: string;
      input: { hint: string };
      handler(call: DshCommandCall): Promise<{ kind: string; text?: string }>;
    }): void;
  };
}

interface DshHandlers {
  "agent/pre-step"(
    step: DshStep,
    next: () => Promise<{ kind: string; messages?: DshMessage[] } | undefined>,
  ): unknown;
  "agent/turn-stopping"(event: { agent: DshAgent }): unknown;
  "domain/changed"(change: { domain: string; value?: { archivedSessionIds?: string[] } }): void;
  "session/event"(session: DshSession, event: DshEvent): void;
  "tools/execute"(call: DshToolCall, next: () => Promise<DshToolResult>): unknown;
}

interface DshContext {
  /** `start` returns what to run when the plugin is unloaded. */
  effect(start: () => () => void): void;
  get<Name extends keyof DshServices>(name: Name): DshServices[Name] | undefined;
  /** Calls `use` once these services exist, and never in a profile that lacks one. */
  inject<Name extends keyof DshServices>(
    names: Name[],
    use: (ctx: DshContext & Pick<DshServices, Name>) => void,
  ): void;
  on<Name extends keyof DshHandlers>(
    name: Name,
    handler: DshHandlers[Name],
    options?: { prepend: boolean },
  ): void;
}

type DshWebContext = DshContext &
  Pick<
    DshServices,
    "agents" | "connection" | "sessionController" | "workspaceController" | "workspaceRegistry"
  >;

/** For `rewind hook dsh`. _hosts/dsh.py reads the other fields. */
interface HookEvent {
  kind: "begin" | "continue" | "before" | "after" | "end";
  turn?: number;
  [field: string]: unknown;
}

interface HookReply {
  /** For the model, with the prompt. */
  note?: string;
  /** For the user, at a turn's end. */
  notice?: string;
  /** Whether the program could not do its work. */
  hasFailed?: boolean;
}

/** From `rewind bridge`: where to fork a conversation. */
interface ForkPoint {
  session: string;
  messageId: string;
  /** Whether the cut is just after the message's turn, and not just before it. */
  keepsTurn: boolean;
  archives: boolean;
}

/** From `rewind bridge`: a route's JSON, or a command's outcome. */
interface BridgeAnswer {
  status: number;
  document: Partial<Omit<Plan, "plan">> & {
    /** A digest from the route, and the whole plan from the command. */
    plan?: string | Plan;
    branches?: Branch[];
    error?: Refusal;
    kind?: string;
    text?: string;
    /** A command's result, as the session that opens shows it. */
    report?: string;
    media_type?: string;
    base64?: string;
  };
}
