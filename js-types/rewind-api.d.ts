// The JSON of _web/rewind_routes.py, as far as the JavaScript reads it.

interface Hunk {
  id: string;
  patch: string;
  description: string;
  description_code: Coded | null;
  parts: Hunk[];
}

interface Change {
  /** Only in a preview. */
  id: string;
  hunks?: Hunk[];
  path: string;
  action: "create" | "modify" | "merge" | "delete" | "mode";
}

interface Conflict extends PathNote {
  by: string[];
  can_force: boolean;
  by_user: boolean;
  lines: [number, number][];
  also_by: string[];
  also_by_user: boolean;
  programs: string[];
}

interface Left {
  path: string;
  reason: string;
  by: string[];
  by_user: boolean;
}

interface Offer {
  kind: string;
  description: string;
  description_code: Coded;
  paths: string[];
}

type RestoreRequest = {
  action?: string;
  checkpoint?: string;
  session?: string;
  scope?: string;
  fork?: boolean;
  force?: boolean;
  skip_conflicts?: boolean;
  path?: string[];
  partial?: boolean;
  files?: boolean;
  revive?: boolean;
  ids?: boolean;
  hunk?: string[];
  diff?: boolean;
  reveal?: boolean;
  plan?: string;
  also?: string[];
};

interface Plan {
  action: string;
  checkpoint: string;
  label: string;
  scope: "session" | "workspace";
  session: string;
  /** The digest that applies this plan and no other. */
  plan: string;
  changes: Change[];
  conflicts: Conflict[];
  blocked: boolean;
  kept: PathNote[];
  unrestorable: PathNote[];
  left: Left[];
  offers: Offer[];
  complete: boolean;
  warnings: string[];
  /** In the same order as `warnings`. */
  warning_codes: Coded[];
  rescue: string | null;
  prompt: string | null;
  open_command: string[];
  open_folder?: string | null;
  sessions: { id: string; title: string | null }[];
  /** The session that the restore archives. */
  archived: string | null;
  /** The conversation that goes on once a rewind that forked is taken back. */
  revived: string | null;
  later_turns: number;
}

/** A plan that was asked for with `ids`. */
interface Preview extends Plan {
  target: Checkpoint | null;
  /** Differs once the server has been started again. */
  server: string;
}

/** How a POST is getting on. The last two states are the page's own. */
type Progress =
  | { state: "waiting" | "running"; stage?: string; done?: number; total?: number }
  | { state: "done"; result: Plan }
  | { state: "failed"; error: Refusal; server: string }
  | { state: "unreachable" }
  | { state: "signed-out" };

interface Answers {
  rewind: Preview;
  "rewind-progress": Progress;
}
