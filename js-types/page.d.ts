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

/** What is shown. */
type ViewState = {
  session?: string;
  scope?: string;
  /** The text that is searched for. */
  q?: string;
  from?: string;
  /** Without it, `from` is compared with the workspace. */
  to?: string | null;
  path?: string | null;
  layout?: string;
};

interface ViewOptions extends Look {
  apiBase: string;
  /** Added to every call. */
  apiFields?: QueryFields;
  state?: ViewState;
  onState?(state: ViewState): void;
  /** If given, the view offers to switch theme and language. */
  onLook?(chosen: Partial<Look>): void;
  /** For a host that opens the fork itself. */
  mustFork?(record: Checkpoint): boolean;
  /** Returns true to close the dialog. */
  onRewound?(done: Plan): boolean | Promise<boolean>;
}

/** Set by vendor/diff2html.min.js. */
declare var Diff2Html: {
  html(files: object[], options: { drawFileList: boolean; outputFormat: string }): string;
};
