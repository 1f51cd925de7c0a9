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
  binary: boolean | null;
}

interface Summary {
  from: string;
  to: string | null;
  files: FileChange[];
  not_compared: PathNote[];
  totals: LineCounts & { files: number };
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
}

/** What each route answers. */
interface Answers {
  timeline: Timeline;
  version: { version: string };
  summary: Summary;
  "file-diff": FileDiff;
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
