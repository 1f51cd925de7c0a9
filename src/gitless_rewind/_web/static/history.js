// The pane that starts from a file: each change of one path, or all that was deleted.
/** @import { View } from "./view.js" */
import { encodeQuery } from "./api.js";
import { fill, h, hint, keepingFocus, oneLine, paged, visible } from "./dom.js";
import { reason } from "./messages.js";

const LONGEST_QUERY = 8000;

export class HistoryPane {
  #view;
  node = h("section.history");
  /** The answer that is drawn, as text. */
  #drawn = "";
  /** Answers may come out of order. Only that of the latest request is shown. */
  #latestRequest = 0;
  #isLoading = false;

  /** @param {View} view */
  constructor(view) {
    this.#view = view;
  }

  /** Shows what the view's state names. */
  show() {
    this.#drawn = "";
    fill(this.node, this.#heading(), hint(this.#view.t("loading")));
    return this.#load();
  }

  async follow() {
    if (!this.#isLoading) await this.#load();
  }

  async #load() {
    const { api, state } = this.#view;
    const { history, deleted, place } = state;
    this.#latestRequest += 1;
    const thisRequest = this.#latestRequest;
    if (!history && !deleted) return;
    this.#isLoading = true;
    try {
      const answer = await (history ? api.get("log", { path: history, place }) : api.get("deleted"));
      await this.#view.clickIsOver;
      if (thisRequest === this.#latestRequest) this.#draw(answer);
    } catch (error) {
      const isShown = thisRequest === this.#latestRequest && !this.#drawn;
      if (isShown) fill(this.node, this.#heading(), this.#view.problem(error));
    }
    this.#isLoading = false;
  }

  /** @param {Answers["log"] | Answers["deleted"]} answer */
  #draw(answer) {
    // A restore's title comes from the timeline, which may hear of it later.
    const text = JSON.stringify([answer, this.#view.timeline?.version]);
    if (text === this.#drawn) return;
    this.#drawn = text;
    const list = "changes" in answer ? this.#changes(answer.changes) : this.#deletions(answer.deleted);
    keepingFocus(this.#view.root, () => fill(this.node, this.#heading(), list));
  }

  #heading() {
    const { t, state } = this.#view;
    return h("h2", {}, state.history ? t("historyOf", visible(state.history)) : t("deletedFiles"));
  }

  /** @param {LogEntry[]} changes newest first */
  #changes(changes) {
    const { t, state } = this.#view;
    if (changes.length === 0) return hint(t("neverChanged"));
    const newest = new Map([...changes].reverse().map((change) => [change.path, change]));
    /** @param {LogEntry} change */
    const row = (change) => {
      const { path, action } = change;
      const isGone = action === "delete" && newest.get(path) === change && !state.place;
      return h(
        "li.change",
        {},
        h(`span.deed.${action}`, {}, t(`log-${action}`)),
        h(".cause", {}, path === state.history ? null : h("code", {}, visible(path)), this.#cause(change)),
        isGone ? this.#bringBack([path], t("bringBack")) : null,
      );
    };
    return h("ol", {}, paged(changes, row, t));
  }

  /** @param {DeletedPath[]} deleted newest first */
  #deletions(deleted) {
    const { t } = this.#view;
    if (deleted.length === 0) return hint(t("nothingDeleted"));
    /** @type {Map<string, DeletedPath[]>} Those that went at one stroke. */
    const groups = new Map();
    for (const one of deleted) {
      const { time, origin, checkpoint } = one.deletion;
      const key = `${time} ${origin} ${checkpoint}`;
      if (!groups.get(key)?.push(one)) groups.set(key, [one]);
    }
    return h(
      "ol",
      {},
      paged([...groups.values()], (group) => this.#deletion(group), t),
    );
  }

  /** @param {DeletedPath[]} group */
  #deletion(group) {
    const view = this.#view;
    const { t } = view;
    /** @param {DeletedPath} one */
    const row = ({ path, reason: why }) => {
      const name = h("button.link.path", { onclick: () => view.open({ history: path }) }, visible(path));
      const lost = why && h("span.mark", {}, t("hasNoCopy", reason(why, t.language)));
      return h("li", {}, name, lost || this.#bringBack([path], t("bringBack")));
    };
    const paths = group.filter((one) => !one.reason).map(({ path }) => path);
    const all =
      paths.length > 1 && fitsInAnAddress(paths) ? this.#bringBack(paths, t("bringAll", paths.length)) : null;
    const top = h(".change", {}, h(".cause", {}, this.#cause(group[0].deletion)), all);
    return h("li.deletion", {}, top, h("ul", {}, paged(group, row, t)));
  }

  /**
   * Who made a change, and how. It leads to the change's diff.
   * @param {LogEntry} change
   */
  #cause(change) {
    const view = this.#view;
    const { t, known, state } = view;
    const { path, origin, checkpoint, after, by, turn, time } = change;
    const subject = checkpoint ? { of: checkpoint } : { up_to: after ?? "workspace" };
    const onclick = () => view.open({ ...subject, path, place: state.place });
    const facts = [time ? t.time(time) : t("notRecordedYet")];
    if (turn) facts.push(t("turn", turn), known.agentOf(by[0]));
    if (origin === "uncertain") facts.push(...by.map((session) => known.titleOf(session)));
    return [
      h("button.title", { onclick }, h("span", {}, this.#headline(change))),
      h(
        ".facts",
        {},
        facts.map((fact) => h("span", {}, fact)),
      ),
      change.commands.map((command) => h("code.command", { title: command }, `$ ${oneLine(command)}`)),
    ];
  }

  /** @param {LogEntry} change */
  #headline({ origin, prompt, checkpoint }) {
    const { t, known } = this.#view;
    if (origin === "agent") return oneLine(prompt ?? "") || t("noLabel");
    const rescue = known.record(checkpoint);
    return rescue ? known.headline(rescue, t) : t(`origin-${origin}`);
  }

  /**
   * @param {string[]} paths
   * @param {string} text
   */
  #bringBack(paths, text) {
    const onclick = () => this.#view.rewinding.undelete(paths);
    return h("button", { "data-key": `${text} ${paths[0]}`, onclick }, text);
  }
}

/**
 * A preview names its paths in its address, which servers keep short.
 * @param {string[]} paths
 */
function fitsInAnAddress(paths) {
  return encodeQuery({ path: paths }).length <= LONGEST_QUERY;
}
