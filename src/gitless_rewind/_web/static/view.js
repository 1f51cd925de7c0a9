// The whole view, for a page of its own or a tab in a host. js-types/page.d.ts describes its options.
import { ApiError, createApi } from "./api.js";
import { ComparePane } from "./compare.js";
import { openRewind } from "./dialog.js";
import { choice, fill, h, keepingFocus, oneLine, problem, styledRoot } from "./dom.js";
import { handleKey } from "./keyboard.js";
import { translator } from "./strings.js";
import { TimelineList } from "./timeline.js";

const PAGE_TURNS = 50;
const POLL_MS = 1000;
const TYPING_PAUSE_MS = 250;

/**
 * @param {HTMLElement} container
 * @param {ViewOptions} options
 */
export function mount(container, options) {
  return new View(container, options);
}

export class View {
  /** @type {ViewState} Replaced at each change, never edited. */
  state = {};

  #options;
  #host;
  #root;
  #frame;
  #list;
  #compare;
  #controls = h(".controls");
  #searchBox = h("input", { type: "search", oninput: () => this.#searchAfterPause() });
  #tools = h(".tools");
  #notice = h(".notice", { role: "status" });
  #rows = h("section.timeline");

  /** @type {Timeline | undefined} */
  #timeline;
  /** @type {Map<string, Checkpoint>} All that were ever loaded, by id. */
  #records = new Map();
  /** @type {Map<string, Branch>} All that were ever loaded, by session. */
  #branches = new Map();
  #limit = PAGE_TURNS;
  /** Answers may come out of order. Only that of the latest load is shown. */
  #latestLoad = 0;
  #drawnControls = "";
  #isOpeningDialog = false;
  #typingTimer = 0;
  #pollTimer = 0;

  /**
   * @param {HTMLElement} container
   * @param {ViewOptions} options
   */
  constructor(container, options) {
    const { host, root } = styledRoot(container);
    this.api = createApi(options.apiBase, options.apiFields);
    this.t = translator(options.language);
    this.#options = options;
    this.#host = host;
    this.#root = root;
    this.#list = new TimelineList(this);
    this.#compare = new ComparePane(this, root);
    this.#frame = h(
      ".frame",
      { onkeydown: (event) => handleKey(event, this.#rows, this.#searchBox) },
      h("header", {}, this.#controls, this.#searchBox, this.#tools),
      this.#notice,
      h(".columns", {}, this.#rows, this.#compare.node),
    );
    root.append(this.#frame);

    this.setLook(options);
    this.show(options.state ?? {});
    this.#pollSoon();
  }

  // For whoever mounted the view.

  /** @param {ViewState} state */
  async show(state) {
    this.state = state;
    this.#searchBox.value = state.q ?? "";
    this.#limit = PAGE_TURNS;
    await this.#load();
    await this.#compare.update({ reload: true });
  }

  /** @param {Look} look */
  setLook({ theme, language }) {
    this.t = translator(language);
    this.#host.dataset.theme = theme;
    this.#frame.lang = this.t.language;
    this.#searchBox.placeholder = this.t("search");
    this.#searchBox.ariaLabel = this.t("search");
    this.#rows.ariaLabel = this.t("timeline");
    keepingFocus(this.#root, () => fill(this.#tools, this.#lookButtons(theme)));
    this.#draw();
    this.#compare.update({ reload: true });
  }

  unmount() {
    clearTimeout(this.#pollTimer);
    this.#host.remove();
  }

  // For the view's parts.

  /**
   * Changes what is compared, or how it is shown.
   * @param {ViewState} changes
   */
  choose(changes) {
    const isNewRange = "from" in changes || "to" in changes;
    if (!isNewRange) {
      this.#remember(changes);
      this.#compare.update();
      return;
    }
    this.#remember({ path: null, ...changes });
    this.#draw();
    this.#compareAnew();
    const isBelowTimeline = this.#rows.offsetTop < this.#compare.node.offsetTop;
    if (isBelowTimeline) this.#compare.node.scrollIntoView({ behavior: "smooth" });
  }

  showOlder() {
    this.#limit *= 2;
    this.#load();
  }

  /** @param {string} id a checkpoint's */
  describe(id) {
    const record = this.#records.get(id);
    if (!record) return id;
    const turn = record.turn ? this.t("turn", record.turn) : "";
    const kind = record.kind === "turn" ? "" : this.t(record.kind);
    return `${turn} ${kind} · ${id}`;
  }

  /** @param {Checkpoint} record */
  async rewind(record) {
    if (this.#isOpeningDialog) return;
    this.#isOpeningDialog = true;
    try {
      await this.#openDialog(record);
    } catch (error) {
      fill(this.#notice, problem(error));
    }
    this.#isOpeningDialog = false;
  }

  // State and loading.

  #currentSession() {
    return this.#timeline?.branches.find((branch) => branch.current)?.session;
  }

  /** @param {ViewState} changes */
  #remember(changes) {
    this.state = { ...this.state, ...changes };
    this.#options.onState?.(this.state);
  }

  /**
   * Changes which checkpoints are listed.
   * @param {ViewState} changes
   */
  #filter(changes) {
    this.#remember(changes);
    this.#limit = PAGE_TURNS;
    this.#load();
  }

  #searchAfterPause() {
    clearTimeout(this.#typingTimer);
    this.#typingTimer = setTimeout(() => this.#filter({ q: this.#searchBox.value }), TYPING_PAUSE_MS);
  }

  /** Checkpoints never change, but the workspace may have. */
  #compareAnew() {
    this.#compare.update({ reload: !this.state.to });
  }

  async #load() {
    this.#latestLoad += 1;
    const thisLoad = this.#latestLoad;
    const isOutdated = () => thisLoad !== this.#latestLoad;
    const { session, scope, q } = this.state;
    try {
      const timeline = await this.api.get("timeline", { session, scope, q, limit: this.#limit });
      if (isOutdated()) return;
      // One session's timeline names only its own lineage, and the chooser offers every branch.
      let project = timeline;
      if (scope !== "project" || q) {
        project = await this.api.get("timeline", { session, scope: "project", limit: 4 * this.#limit });
      }
      if (!isOutdated()) this.#showTimeline(timeline, project.branches);
    } catch (error) {
      if (!isOutdated()) fill(this.#rows, problem(error));
    }
  }

  /**
   * @param {Timeline} timeline
   * @param {Branch[]} allBranches
   */
  #showTimeline(timeline, allBranches) {
    this.#followChosenTurn(timeline);
    this.#timeline = timeline;
    // Stay on this session, or a turn in another would replace what is being read.
    const session = this.#currentSession();
    if (session && !this.state.session) this.#remember({ session });
    for (const record of timeline.records) this.#records.set(record.id, record);
    for (const branch of [...allBranches, ...timeline.branches]) this.#branches.set(branch.session, branch);
    this.#draw();
  }

  /**
   * If a whole turn is being compared and it has grown, the comparison grows with it.
   * @param {Timeline} newTimeline
   */
  #followChosenTurn(newTimeline) {
    const { from, to } = this.state;
    const oldEnd = lastOfTurn(this.#timeline?.records ?? [], from);
    const newEnd = lastOfTurn(newTimeline.records, from);
    const showsWholeTurn = oldEnd === (to ?? from);
    if (!showsWholeTurn || !newEnd || newEnd === oldEnd) return;
    this.#remember({ to: newEnd });
    this.#compare.update();
  }

  #pollSoon() {
    this.#pollTimer = setTimeout(() => this.#poll(), POLL_MS);
  }

  async #poll() {
    try {
      const latest = document.hidden ? this.#timeline : await this.api.get("version");
      fill(this.#notice);
      if (latest?.version !== this.#timeline?.version) await this.#load();
    } catch (error) {
      fill(this.#notice, problem(error instanceof ApiError ? error : this.t("offline")));
    }
    if (this.#host.isConnected) this.#pollSoon();
  }

  // Drawing.

  #draw() {
    const timeline = this.#timeline;
    if (!timeline) return;
    keepingFocus(this.#root, () => {
      fill(this.#rows, this.#list.render(timeline));
      this.#drawControls(timeline.workspace);
    });
  }

  /** @param {string} workspace */
  #drawControls(workspace) {
    const { t, state } = this;
    const branches = [...this.#branches.values()];
    // A needless redraw would close the chooser's open list.
    const contents = JSON.stringify([t.language, state.scope, this.#currentSession(), branches]);
    if (contents === this.#drawnControls) return;
    this.#drawnControls = contents;

    const folderName = workspace.split(/[\\/]/).at(-1) ?? "";
    const scopes = { session: t("session"), project: t("project") };
    fill(
      this.#controls,
      h("strong", { title: workspace }, oneLine(folderName)),
      choice(t("scope"), scopes, state.scope ?? "session", (scope) => this.#filter({ scope })),
      this.#branchChooser(branches),
    );
  }

  /** @param {Branch[]} branches */
  #branchChooser(branches) {
    if (branches.length === 0) return null;
    const current = this.#currentSession();
    const options = branches.map((branch) => {
      const value = branch.session;
      return h("option", { value, selected: value === current }, branchLabel(branch, this.t));
    });
    const chooser = h("select", { ariaLabel: this.t("branch"), "data-key": "branch" }, options);
    chooser.onchange = () => this.#filter({ session: chooser.value });
    return chooser;
  }

  /** @param {string} theme */
  #lookButtons(theme) {
    const { onLook } = this.#options;
    if (!onLook) return null;
    const { t } = this;
    const switchLanguage = () => onLook({ language: t.language === "en" ? "zh-CN" : "en" });
    const switchTheme = () => onLook({ theme: theme === "dark" ? "light" : "dark" });
    const title = t("theme");
    return [
      h("button", { "data-key": "language", onclick: switchLanguage }, t("otherLanguage")),
      h("button", { title, ariaLabel: title, "data-key": "theme", onclick: switchTheme }, "◐"),
    ];
  }

  // Rewinding.

  /** @param {Checkpoint} record */
  async #openDialog(record) {
    const isTurn = record.kind === "turn";
    const mustFork = isTurn && Boolean(this.#options.mustFork?.(record));
    // Only dsh itself can fork its conversations.
    const canFork = mustFork || (isTurn && record.host !== "dsh");
    const session = await this.#sessionToRewind(record);
    await openRewind({
      api: this.api,
      t: this.t,
      theme: this.#host.dataset.theme ?? "light",
      checkpoint: record.id,
      session,
      canFork,
      mustFork,
      nameOf: (id) => oneLine(this.#branches.get(id)?.title ?? id),
      onDone: (done) => this.#afterRewind(done),
    });
  }

  /**
   * A turn that the current session holds, if only by inheritance, is rewound on its behalf.
   * For any other checkpoint, the server chooses the session.
   * @param {Checkpoint} record
   */
  async #sessionToRewind(record) {
    const session = this.#currentSession();
    if (!record.turn || !session) return undefined;
    let own = this.#timeline;
    if (this.state.scope === "project") {
      own = await this.api.get("timeline", { session, q: this.state.q, limit: this.#limit });
    }
    return own?.records.some(({ id }) => id === record.id) ? session : undefined;
  }

  /** @param {Plan} done */
  #afterRewind(done) {
    const hasForked = done.prompt !== null;
    this.#filter(hasForked ? { session: done.session } : {});
    this.#compareAnew();
    return this.#options.onRewound?.(done);
  }
}

/**
 * The id of a turn's newest checkpoint.
 * @param {Checkpoint[]} records
 * @param {string} [startId] the checkpoint that opens the turn
 */
function lastOfTurn(records, startId) {
  const start = records.find(({ id, kind }) => id === startId && kind === "turn");
  if (!start) return undefined;
  return records.findLast(({ session, turn }) => session === start.session && turn === start.turn)?.id;
}

/**
 * @param {Branch} branch
 * @param {Translator} t
 */
function branchLabel({ parent, title, host, archived }, t) {
  const words = [oneLine(title)];
  if (parent) words.unshift("↳");
  if (host) words.push(`· ${oneLine(host)}`);
  if (archived) words.push(`(${t("archived")})`);
  return words.filter(Boolean).join(" ");
}
