// The part of dsh's browser interface that client.js uses.

/** The page's modules, which client.js loads by name. */
interface ViewModules {
  api: typeof import("../src/gitless_rewind/_web/static/api.js");
  dialog: typeof import("../src/gitless_rewind/_web/static/dialog.js");
  dom: typeof import("../src/gitless_rewind/_web/static/dom.js");
  strings: typeof import("../src/gitless_rewind/_web/static/strings.js");
  view: typeof import("../src/gitless_rewind/_web/static/view.js");
}

/** What a dialog is opened on. */
type DialogSubject = { checkpoint: string; canFork: true; mustFork: true } | { action: "unfork" };

interface DshCommandNode {
  name: string;
  args: string | null;
  /** Null while it runs. */
  outcome: { kind: string; text?: string } | null;
}

interface DshClient {
  /** `start` returns what to run when the plugin is unloaded. */
  effect(start: () => () => void): void;
  get(service: "uiWorkspace"): { openSession?(session: string): unknown } | undefined;
  get(service: "workspaces"): { list: { getSnapshot(): { archivedSessionIds?: string[] } } } | undefined;
  sessions: {
    list: { getSnapshot(): { byId: Record<string, object | undefined> } };
    open(session: string): unknown;
    scope(session: string): object;
  };
  conversation: { input: { for(scope: object): { setDraft(text: Handover["prompt"]): void } } };
  slots: {
    inject(name: string, register: () => unknown): void;
    register(
      slot: { name: string; id: string; order: number },
      component: import("react").FunctionComponent<never>,
    ): unknown;
  };
}

declare var __ModuleLoader__: {
  load(module: {
    id: string;
    factory(require: (name: "react") => typeof import("react")): {
      inject: string[];
      apply(ctx: DshClient): void;
    };
  }): void;
};
