// The whole view, for a page of its own or a tab in a host. js-types/page.d.ts describes its options.
import { createApi, encodeQuery } from "./api.js";
import { ComparePane } from "./compare.js";
import { fill, h, keepingFocus, problem, styledRoot, styleSheet } from "./dom.js";
import { Header } from "./header.js";
import { HistoryPane } from "./history.js";
import { handleKey } from "./keyboard.js";
import { KnownHistory } from "./known.js";
import { explain } from "./messages.js";
import { Rewinding } from "./rewinding.js";
import { translator } from "./strings.js";
import { TimelineList } from "./timeline.js";

const PAGE_TURNS = 50;
const POLL_MS = 1000;
const LONGEST_CLICK_MS = 2000;
/** Looking at a large workspace is slow, so the view rests this many times as long between two looks. */
const REST_FACTOR = 4;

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
  /** @type {Timeline | undefined} What is listed. */
  timeline;
  known = new KnownHistory();
  /** @type {Span | undefined} What the user chose to compare from. */
  anchor;
  /** @type {Promise<unknown>} A redraw waits for this, or it would swallow a click that has begun. */
  clickIsOver = Promise.resolve();

  #host;
  #header;
  #list;
  #compare;
  #history;
  #frame;
  #notice = h(".notice", { role: "status" });
  #back = h("button.link.back", { onclick: () => this.#backToTimeline() });
  #limit = PAGE_TURNS;
  /** Answers may come out of order. Only that of the latest load is shown. */
  #latestLoad = 0;
  #pollTimer = 0;
  #nextLookAtWorkspace = 0;

  /**
   * @param {HTMLElement} container
   * @param {ViewOptions} options
   */
  constructor(container, options) {
    const { host, root } = styledRoot(container);
    this.#host = host;
    this.root = root;
    this.options = options;
    this.api = createApi(options.apiBase, options.apiFields);
    this.t = translator(options.language);
    this.theme = options.theme;
    this.rewinding = new Rewinding(this);
    this.#header = new Header(this);
    this.#list = new TimelineList(this);
    this.#compare = new ComparePane(this);
    this.#history = new HistoryPane(this);
    const pane = h(".pane", {}, this.#back, this.#compare.node, this.#history.node);
    this.#frame = h(
      ".frame",
      { tabIndex: -1, onkeydown: (event) => this.handleKey(event) },
      this.#header.node,
      this.#notice,
      h(".columns", {}, this.#list.node, pane),
    );
    this.#frame.onpointerdown = () => {
      this.clickIsOver = endOfClick();
    };
    root.append(styleSheet("timeline.css"), styleSheet("pane.css"), this.#frame);

    this.#useLook(options);
    // A poll would overtake a slow first load, and the pane would be drawn without the sessions' names.
    this.show(options.state ?? {}).finally(() => this.#pollSoon());
  }

  // For whoever mounted the view.

  /** @param {ViewState} state */
  async show(state) {
    const isSameList = this.timeline && encodeQuery(filterOf(state)) === encodeQuery(filterOf(this.state));
    this.state = state;
    this.#header.showSearch(state.q ?? "");
    if (isSameList) this.#list.markChosen();
    else await this.#loadAnew();
    this.#showPane();
  }

  /** @param {Look} look */
  setLook(look) {
    this.#useLook(look);
    this.#drawList();
    this.#showPane();
  }

  /** @param {KeyboardEvent} event */
  handleKey(event) {
    handleKey(event, this.root, () => this.#backToTimeline());
  }

  unmount() {
    clearTimeout(this.#pollTimer);
    this.#host.remove();
  }

  // For the view's parts.

  /** Whether all sessions are listed. */
  get showsProject() {
    return this.state.scope ? this.state.scope === "project" : !this.state.session;
  }

  /**
   * Shows something else beside the timeline.
   * @param {Opened} opened
   */
  open(opened) {
    const hidTimeline = this.#hidesTimeline();
    this.#showOpened(opened, { isNewPlace: true });
    // The focus would be lost along with the timeline.
    if (!hidTimeline && this.#hidesTimeline()) this.#back.focus();
  }

  /**
   * Changes the file that is shown, or how.
   * @param {ViewState} changes
   */
  choose(changes) {
    this.#remember({ ...this.state, ...changes }, { isNewPlace: "path" in changes });
    this.#compare.showFile();
  }

  /**
   * Changes which checkpoints are listed.
   * @param {Filter} changes
   */
  filter(changes) {
    this.#remember({ ...this.state, ...changes }, { isNewPlace: !("q" in changes) });
    if (this.#hidesTimeline()) this.#showOpened({}, { isNewPlace: false });
    return this.#loadAnew();
  }

  showOlder() {
    this.#limit *= 2;
    return this.#load();
  }

  /** After a restore. */
  async refresh() {
    await this.#load();
    await this.#followWorkspace();
  }

  /**
   * The address of a route, for an element that loads it by itself.
   * @param {string} route
   * @param {QueryFields} fields
   */
  addressOf(route, fields) {
    return `${this.options.apiBase}/${route}?${encodeQuery({ ...this.options.apiFields, ...fields })}`;
  }

  /** @param {unknown} error */
  problem(error) {
    // fetch says no more than "Failed to fetch".
    const isOffline = error instanceof TypeError;
    return problem(isOffline ? this.t("offline") : explain(error, this.t.language));
  }

  /** @param {unknown} error */
  tell(error) {
    fill(this.#notice, this.problem(error));
  }

  // State and loading.

  /**
   * @param {ViewState} state
   * @param {{ isNewPlace: boolean }} how
   */
  #remember(state, how) {
    this.state = state;
    this.options.onState?.(state, how);
  }

  /**
   * @param {Opened} opened
   * @param {{ isNewPlace: boolean }} how
   */
  #showOpened(opened, how) {
    this.#remember({ ...filterOf(this.state), layout: this.state.layout, ...opened }, how);
    this.#list.markChosen();
    this.#showPane();
  }

  #loadAnew() {
    this.#limit = PAGE_TURNS;
    return this.#load();
  }

  async #load() {
    this.#latestLoad += 1;
    const thisLoad = this.#latestLoad;
    const isOutdated = () => thisLoad !== this.#latestLoad;
    const { session, q } = this.state;
    const scope = this.showsProject ? "project" : "session";
    try {
      const timeline = await this.api.get("timeline", { session, scope, q, limit: this.#limit });
      await this.clickIsOver;
      if (isOutdated()) return;
      this.timeline = timeline;
      this.known.add(timeline);
      this.#drawList();
    } catch (error) {
      await this.clickIsOver;
      if (!isOutdated()) this.#list.showProblem(error);
    }
    if (scope === "session" || q) this.#learnOtherSessions();
  }

  /** A part of the timeline names only some sessions, and the chooser offers them all. */
  async #learnOtherSessions() {
    const project = await this.api
      .get("timeline", { scope: "project", limit: 4 * this.#limit })
      .catch(() => null);
    if (project) this.known.add(project);
    await this.clickIsOver;
    keepingFocus(this.root, () => this.#header.draw());
  }

  #pollSoon() {
    if (this.#host.isConnected) this.#pollTimer = setTimeout(() => this.#poll(), POLL_MS);
  }

  async #poll() {
    try {
      if (!document.hidden) await this.#catchUp();
    } catch (error) {
      this.tell(error);
    }
    this.#pollSoon();
  }

  async #catchUp() {
    const { version } = await this.api.get("version");
    fill(this.#notice);
    const hasChanged = version !== this.timeline?.version;
    if (hasChanged) await this.#load();
    if (hasChanged || performance.now() > this.#nextLookAtWorkspace) await this.#followWorkspace();
  }

  /** Checkpoints never change, but a running turn does, and so does the workspace. */
  async #followWorkspace() {
    const start = performance.now();
    await Promise.all([this.#compare.follow(), this.#history.follow(), this.#list.follow()]);
    const end = performance.now();
    this.#nextLookAtWorkspace = end + REST_FACTOR * (end - start);
  }

  // Drawing.

  /** @param {Look} look */
  #useLook({ theme, language }) {
    this.t = translator(language);
    this.theme = theme;
    this.#host.dataset.theme = theme;
    this.#frame.lang = this.t.language;
    this.#back.textContent = `← ${this.t("timeline")}`;
    keepingFocus(this.root, () => this.#header.draw());
  }

  #drawList() {
    keepingFocus(this.root, () => {
      this.#list.draw();
      this.#header.draw();
    });
  }

  #showPane() {
    const { of, from, up_to, history, deleted } = this.state;
    this.#frame.classList.toggle("opened", Boolean(of || from || up_to || history || deleted));
    this.#compare.node.hidden = Boolean(history || deleted);
    this.#history.node.hidden = !this.#compare.node.hidden;
    this.#compare.show();
    this.#history.show();
  }

  /** A narrow view does, while something is open. */
  #hidesTimeline() {
    return this.#back.checkVisibility();
  }

  #backToTimeline() {
    const row = this.#list.chosenTitle();
    if (this.#hidesTimeline()) this.open({});
    row?.focus();
  }
}

/**
 * @param {ViewState} state
 * @returns {Filter}
 */
function filterOf({ session, scope, q }) {
  return { session, scope, q };
}

/** A menu that opens takes the release for itself, so this does not wait long. */
function endOfClick() {
  return new Promise((resolve) => {
    addEventListener("pointerup", () => setTimeout(resolve), { once: true });
    setTimeout(resolve, LONGEST_CLICK_MS);
  });
}
