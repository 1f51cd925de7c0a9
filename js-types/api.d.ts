// The API's JSON, as far as the JavaScript reads it. _model/ and _web/api.py define it.

type Params = Record<string, unknown>;

/** What a sentence from the server means, whatever its wording. */
interface Coded {
  code?: string;
  params?: Params;
}

interface Refusal extends Coded {
  message: string;
  hint: string;
}

interface Checkpoint {
  id: string;
  session: string;
  kind: "turn" | "step" | "end" | "manual" | "rescue";
  turn: number | null;
  tool: string | null;
  host: string | null;
  time: string;
  label: string;
  condition: "whole" | "partial" | "missed" | "pruned" | "damaged";
  /** On a rescue: what its restore did, and to which checkpoint. */
  action: string | null;
  target: string | null;
}

interface Branch {
  session: string;
  title: string;
  current: boolean;
  parent: string | null;
  host: string | null;
  archived: boolean;
  side: boolean;
}

/** The session `to` began as a fork of the session `from`, at the checkpoint `at`. */
interface Marker {
  kind: "fork" | "root-missing";
  at: string | null;
  from: string;
  to: string;
}

interface Timeline {
  records: Checkpoint[];
  branches: Branch[];
  markers: Marker[];
  more: boolean;
  workspace: string;
  version: string;
}

interface PathNote {
  path: string;
  reason: string;
}

interface LineCounts {
  added: number | null;
  removed: number | null;
}

interface FileChange extends LineCounts {
  path: string;
  status: "added" | "deleted" | "modified" | "renamed" | "retyped";
  old_path: string | null;
  old_mode: string | null;
  new_mode: string | null;
  old_id: string | null;
  new_id: string | null;
  binary: boolean | null;
}

interface Summary {
  from: string;
  to: string | null;
  files: FileChange[];
  not_compared: PathNote[];
  totals: LineCounts & { files: number };
  workspace: string;
  /** Only for a range. */
  ends?: Checkpoint[];
  /** These only for a turn or a restore. */
  record?: Checkpoint;
  prompt?: string;
  places?: string[];
  steps?: Step[];
  meanwhile?: Meanwhile[];
}

interface Step {
  id: string;
  end: string | null;
  tool: string;
  command: string;
  time: string;
  files: number;
  paths: string[];
}

/** A file that someone else changed while a turn ran. */
interface Meanwhile {
  file: FileChange;
  by: string[];
  by_user: boolean;
  by_restore: boolean;
  in_background: boolean;
  /** Some of it is, or may be, the turn's after all. */
  mixed: boolean;
}

/** What a turn or a restore changed, for its row. */
interface Size extends LineCounts {
  files: number;
  first: { path: string; status: string | null }[];
  not_shown: number;
  uncertain: number;
  meanwhile: number;
}

interface LogEntry {
  path: string;
  action: string;
  time: string | null;
  origin: "agent" | "no-agent" | "uncertain" | "restore";
  by: string[];
  turn: number | null;
  checkpoint: string | null;
  prompt: string | null;
  commands: string[];
  after: string | null;
}

interface DeletedPath {
  path: string;
  deletion: LogEntry;
  reason: string | null;
}

/** A kind of token, which is empty for plain text, and its text. */
type Token = [string, string];

interface Side {
  size: number | null;
  /** Its media type, if it is shown as an image. */
  image: string | null;
}

interface DiffLine {
  kind: "same" | "added" | "removed" | "hunk";
  old: number | null;
  new: number | null;
  text: string;
  cut: boolean;
}

interface FileDiff {
  file: FileChange;
  lines: DiffLine[];
  next_offset: number | null;
  old: Side;
  new: Side;
}

/** What each route answers. */
interface Answers {
  timeline: Timeline;
  version: { version: string };
  summary: Summary;
  sizes: { sizes: Record<string, Size> };
  "file-diff": FileDiff;
  colours: { lines: Token[][] };
  log: { changes: LogEntry[] };
  deleted: { deleted: DeletedPath[] };
  /** Only in dsh. */
  sync: object;
}

/** Only in dsh: the session that the page should open after a rewind, or after one is taken back. */
interface Handover {
  id?: string;
  session?: string;
  prompt?: string | null;
}

/** Only in dsh: what a session's header offers. */
interface WayBack {
  offer: "undo" | "reopen" | null;
}
