// Types that the rewind dialog's modules share.

/** What the dialog is about. */
interface Subject {
  /** By default "restore". "revert" takes a turn, or a rescue to undo its restore. */
  action?: "restore" | "revert" | "undelete" | "unfork";
  checkpoint?: string;
  /** Only these paths. */
  paths?: string[];
  /** Only this hunk of the one path, as the turn's diff has it. */
  hunk?: DiffLine[];
  /** The session on whose behalf to rewind. For "unfork", the one that the rewind made. */
  session?: string;
  canFork?: boolean;
  mustFork?: boolean;
}

interface DialogOptions extends Subject {
  api: Api;
  t: Translator;
  theme: string;
  /** A session's title. */
  nameOf(session: string): string;
  /** Returns true to close the dialog. It stays if the result is incomplete, or has a new warning. */
  onDone(done: Plan): boolean | undefined | Promise<boolean | undefined>;
}

interface DialogTranslator extends Pick<Translator, "language" | "time" | "message"> {
  /** The text for a key, with one value in place of {n}, or several by their names. */
  (key: string, values?: string | number | Record<string, string | number>): string;
  has(key: string): boolean;
}

/** What the user has chosen in the dialog, apart from the ticks. */
interface Choices {
  /** All since the checkpoint, only its turn, or only the conversation. */
  extent: "since" | "turn" | "chat";
  scope?: string;
  fork: boolean;
  also: string[];
  /** The request's flag that deals with conflicts. */
  resolution: string | null;
}

/** What a restore is called. */
type Kind = "rewind" | "revert" | "undelete" | "takeBack" | "chat";

interface DialogScreen {
  title: string;
  body: Child;
  footer: Child;
}

/** A restore that is done, and the preview that it was chosen from. */
interface Outcome {
  done: Plan;
  seen: Preview;
  kind: Kind;
  /** How many changes were not wholly ticked. */
  spared: number;
  /** Whether only one hunk was asked for, and all of it found. */
  isOneHunk: boolean;
  /** Whether the conflicts were overwritten. */
  isForced: boolean;
  /** What `onDone` threw. */
  laterFailure?: unknown;
}

interface PatchLine {
  kind: "same" | "removed" | "added";
  number: number | null;
  text: string;
  lacksNewline?: boolean;
}

/** A hunk that cannot be divided further, with its lines. */
interface Piece extends Hunk {
  lines: PatchLine[];
}

/** A run of changed lines, and the lines on either side. */
interface Stretch {
  changed: string;
  above?: string;
  below?: string;
  number: number;
}
