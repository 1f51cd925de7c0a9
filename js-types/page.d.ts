// Types that the page's modules share.

type Child = Node | string | null | undefined | Child[];

/** "button.link" makes a button, and ".hint" a div. */
type ElementFor<Selector extends string> = Selector extends `${infer Tag}.${string}`
  ? ElementFor<Tag>
  : HTMLElementTagNameMap[Selector extends keyof HTMLElementTagNameMap ? Selector : "div"];

/** A name with a hyphen is an attribute. */
type PropertiesOf<Target> = { [Name in keyof Target]?: Target[Name] | null } & {
  [attribute: `${string}-${string}`]: string | boolean | null | undefined;
};

type QueryValue = string | number | boolean | null | undefined;
type QueryFields = Record<string, QueryValue | QueryValue[]>;

interface Api {
  get<Route extends keyof Answers>(route: Route, fields?: QueryFields): Promise<Answers[Route]>;
  post<Route extends keyof Answers>(route: Route, body: object): Promise<Answers[Route]>;
}

interface Translator {
  /** The text for a key, with the value in place of {n}. */
  (key: string, value?: string | number | null): string;
  language: "en" | "zh-CN";
  files(count: number): string;
  bytes(count: number): string;
  time(iso: string): string;
  /** A sentence from the server. It stays English unless its code is known. */
  message(english: string, meaning?: Coded): string;
}

interface Look {
  /** "light" or "dark". */
  theme: string;
  /** A language tag. */
  language: string;
}

/** Which checkpoints are listed. */
type Filter = {
  /** Only this session, unless `scope` is "project". */
  session?: string;
  scope?: string;
  /** The text that is searched for. */
  q?: string;
};

/** Which diff the server is asked for: by `of`, `up_to` or `from`. */
type Asked = {
  /** A turn, for its own work; or a rescue, for what its restore did. */
  of?: string;
  step?: string;
  /** What this checkpoint was the first to show. */
  up_to?: string;
  from?: string;
  /** Without it, `from` is compared with the workspace. */
  to?: string | null;
  /** Another workspace of the project. */
  place?: string;
  session?: string;
};

/** What is open beside the timeline. */
type Opened = Asked & {
  /** The diff's chosen file. */
  path?: string;
  /** Set if that is among the files that others changed during the turn. */
  meanwhile?: string;
  /** A path, for its history. */
  history?: string;
  /** Set for the list of deleted files. */
  deleted?: string;
};

/** What is shown. */
type ViewState = Filter & Opened & { layout?: string };

interface Comparison {
  asked: Asked;
  summary: Summary;
}

/** A row among a diff's files. */
interface Item {
  path: string;
  /** Missing where its lines are not shown. `reason` then says why. */
  file?: FileChange;
  reason?: string;
  other?: Meanwhile;
}

/** The checkpoints on both sides of a turn or a step. */
interface Span {
  start: string;
  /** Null while it runs. */
  end: string | null;
  time: string;
}

interface ViewOptions extends Look {
  apiBase: string;
  /** Added to every call. */
  apiFields?: QueryFields;
  state?: ViewState;
  /** `isNewPlace` is true for a change that Back should take back. */
  onState?(state: ViewState, how: { isNewPlace: boolean }): void;
  /** If given, the view offers to switch theme and language. */
  onLook?(chosen: Partial<Look>): void;
  /** For a host that opens the fork itself. */
  mustFork?(record: Checkpoint): boolean;
  /** Returns true to close the dialog. */
  onRewound?(done: Plan): boolean | Promise<boolean>;
}

/** Set by vendor/diff2html.min.js. */
declare var Diff2Html: {
  html(files: object[], options: { drawFileList: boolean; matching: string; outputFormat: string }): string;
};
