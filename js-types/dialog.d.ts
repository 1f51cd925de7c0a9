// Types that the rewind dialog's modules share.

interface DialogOptions {
  api: Api;
  t: Translator;
  theme: string;
  /** By default "restore". "revert" takes a turn, or a rescue to undo its restore. */
  action?: "restore" | "revert" | "undelete" | "unfork";
  checkpoint?: string;
  /** Only these paths. */
  paths?: string[];
  /** Only this hunk of the one path, as the turn's diff has it. */
  hunk?: DiffLine[];
  /** The session on whose behalf to rewind. */
  session?: string;
  canFork?: boolean;
  mustFork?: boolean;
  /** A session's title. */
  nameOf(session: string): string;
  /** Returns true to close the dialog, and not show the result. */
  onDone(done: Plan): boolean | undefined | Promise<boolean>;
}
