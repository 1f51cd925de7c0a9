// The JSON of _web/rewind_routes.py, as far as the JavaScript reads it.

interface Change {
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
  paths: string[];
}

type RestoreRequest = {
  action?: "redo";
  checkpoint?: string;
  session?: string;
  scope?: string;
  fork?: boolean;
  force?: boolean;
  skip_conflicts?: boolean;
  path?: string[];
  skip?: string[];
  also?: string[];
};

interface Plan {
  action: string;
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
  /** In the same order as `warnings`. dsh's copy of the page may meet an older server, which has none. */
  warning_codes?: Coded[];
  rescue: string | null;
  prompt: string | null;
  open_command: string[];
  open_folder?: string | null;
  sessions: { id: string; title: string | null }[];
  /** The session that the restore archives. */
  archived: string | null;
  /** The conversation that goes on once a rewind that forked is taken back. */
  revived: string | null;
}

interface Answers {
  rewind: Plan;
}
