// The whole view, for a page of its own or a tab in a host. Options:
//   apiBase, apiFields   where the API is, and fields to add to every call
//   theme, language      "light" or "dark"; a language tag
//   state, onState       what is shown: session, scope, q, from, to, path, layout
//   onLook               if given, the view offers to switch theme and language
//   mustFork, onRewound  for a host that opens the fork itself; return true to close the dialog
import { createApi } from "./api.js";
import { createCompare } from "./compare.js";
import { openRewind } from "./dialog.js";
import { choice, fill, h, keepingFocus, oneLine, problem, styledRoot } from "./dom.js";
import { translator } from "./strings.js";
import { createTimeline } from "./timeline.js";

const PAGE_TURNS = 50;
const POLL_MS = 1000;

export function mount(container, options) {
  const { host, root } = styledRoot(container);
  const [controls, tools, notice, rows] = [h(".controls"), h(".tools"), h(".notice", { role: "status" }), h("section.timeline")];
  const search = h("input", { type: "search", oninput: () => (clearTimeout(typing), (typing = setTimeout(() => change({ q: search.value }), 250))) });
  const view = { api: createApi(options.apiBase, options.apiFields), state: {}, choose, rewind, describe, showOlder };
  const [renderTimeline, compare] = [createTimeline(view), createCompare(view, root)];
  const frame = root.appendChild(h(".frame", { onkeydown: onKey }, h("header", {}, controls, search, tools), notice, h(".columns", {}, rows, compare.node)));
  let timeline, drawnControls, isOpening, typing, poller, limit = PAGE_TURNS, ticket = 0;
  const known = new Map();

  async function load() {
    const mine = ++ticket;
    const { session, scope, q } = view.state;
    try {
      const found = await view.api.get("timeline", { session, scope, q, limit });
      if (mine !== ticket) return;
      // One session's timeline names only its own lineage, and the chooser offers every branch.
      const all = scope === "project" && !q ? found : await view.api.get("timeline", { session, scope: "project", limit: 4 * limit });
      if (mine !== ticket) return;
      followChosenTurn(timeline, found);
      timeline = found;
      // Or a turn in another session would replace what is being read.
      if (!view.state.session && current()) remember({ session: current() });
      for (const record of found.records) known.set(record.id, record);
      for (const branch of [...all.branches, ...found.branches]) known.set(`branch ${branch.session}`, branch);
      view.branches = [...known].filter(([key]) => key.startsWith("branch ")).map(([, branch]) => branch);
      draw();
    } catch (error) {
      if (mine === ticket) fill(rows, problem(error));
    }
  }

  function followChosenTurn(...timelines) {
    const { from, to } = view.state;
    const [was, now] = timelines.map((one) => {
      const turn = one?.records.find((record) => record.id === from && record.kind === "turn");
      return turn && one.records.findLast((record) => record.session === turn.session && record.turn === turn.turn).id;
    });
    if (was !== (to ?? from) || !now || now === was) return;
    remember({ to: now });
    compare.update();
  }

  function draw() {
    const { t, state } = view;
    if (!timeline) return;
    const option = (branch) =>
      h("option", { value: branch.session, selected: branch.session === current() }, [branch.parent && "↳", oneLine(branch.title), branch.host && `· ${oneLine(branch.host)}`, branch.archived && `(${t("archived")})`].filter(Boolean).join(" "));
    keepingFocus(root, () => {
      fill(rows, renderTimeline(timeline));
      // A redraw would close the chooser's open list.
      if (drawnControls === (drawnControls = JSON.stringify([t.language, state.scope, current(), view.branches]))) return;
      fill(
        controls,
        h("strong", { title: timeline.workspace }, oneLine(timeline.workspace.split(/[\\/]/).at(-1))),
        choice(t("scope"), { session: t("session"), project: t("project") }, state.scope ?? "session", (scope) => change({ scope })),
        view.branches.length > 0 && h("select", { ariaLabel: t("branch"), "data-key": "branch", onchange: (event) => change({ session: event.target.value }) }, view.branches.map(option)),
      );
    });
  }

  const current = () => timeline?.branches.find((branch) => branch.current)?.session;

  function remember(changes) {
    view.state = { ...view.state, ...changes };
    options.onState?.(view.state);
  }

  function change(changes) {
    remember(changes);
    limit = PAGE_TURNS;
    load();
  }

  function choose(changes) {
    const isRange = "from" in changes || "to" in changes;
    remember({ ...(isRange && { path: null }), ...changes });
    if (isRange) draw();
    compare.update(isRange && !view.state.to);
    if (isRange && rows.offsetTop < compare.node.offsetTop) compare.node.scrollIntoView({ behavior: "smooth" });
  }

  function showOlder() {
    limit *= 2;
    load();
  }

  function describe(id) {
    const record = known.get(id);
    return record ? `${record.turn ? view.t("turn", record.turn) : ""} ${record.kind === "turn" ? "" : view.t(record.kind)} · ${id}` : id;
  }

  // A turn that the current session holds, if only by inheritance, is rewound on its behalf.
  async function holderOf(record) {
    const [session, { scope, q }] = [current(), view.state];
    if (!record.turn || !session) return;
    const own = scope === "project" ? await view.api.get("timeline", { session, q, limit }) : timeline;
    if (own.records.some(({ id }) => id === record.id)) return session;
  }

  async function rewind(record) {
    if (isOpening) return;
    isOpening = true;
    await openDialog(record).catch((error) => fill(notice, problem(error)));
    isOpening = false;
  }

  async function openDialog(record) {
    const mustFork = record.kind === "turn" && options.mustFork?.(record);
    // Only dsh itself can fork its conversations.
    const canFork = mustFork || (record.kind === "turn" && record.host !== "dsh");
    const session = await holderOf(record);
    const nameOf = (id) => oneLine(known.get(`branch ${id}`)?.title ?? id);
    const onDone = (done) => {
      change(done.prompt === null ? {} : { session: done.session });
      compare.update(!view.state.to);
      return options.onRewound?.(done);
    };
    await openRewind({ api: view.api, t: view.t, theme: host.dataset.theme, checkpoint: record.id, session, canFork, mustFork, nameOf, onDone });
  }

  function onKey(event) {
    if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
    const isArrow = event.key.startsWith("Arrow") && event.target.matches(".title, .file");
    const step = { j: 1, k: -1, ...(isArrow && { ArrowDown: 1, ArrowUp: -1 }) }[event.key];
    const stops = [...(event.target.closest(".tree") ?? rows).querySelectorAll(".title:enabled, .file")];
    const place = stops.findIndex((stop) => stop === event.target || stop.closest(".entry")?.contains(event.target));
    const target = event.key === "/" ? search : step && stops[place + step];
    if (!target) return;
    event.preventDefault();
    target.focus();
  }

  async function poll() {
    try {
      const { version } = document.hidden ? (timeline ?? {}) : await view.api.get("version");
      fill(notice);
      if (version !== timeline?.version) await load();
    } catch (error) {
      fill(notice, problem(error.status ? error : { message: view.t("offline") }));
    }
    if (host.isConnected) poller = setTimeout(poll, POLL_MS);
  }

  function setLook({ theme, language }) {
    const t = (view.t = translator(language));
    [host.dataset.theme, frame.lang, search.placeholder, search.ariaLabel, rows.ariaLabel] = [theme, t.language, t("search"), t("search"), t("timeline")];
    const switcher = (key, text, chosen, title) => h("button", { title, ariaLabel: title, "data-key": key, onclick: () => options.onLook(chosen) }, text);
    const switchers = [
      switcher("language", t("otherLanguage"), { language: t.language === "en" ? "zh-CN" : "en" }),
      switcher("theme", "◐", { theme: theme === "dark" ? "light" : "dark" }, t("theme")),
    ];
    keepingFocus(root, () => fill(tools, options.onLook && switchers));
    draw();
    compare.update(true);
  }

  function show(state) {
    [view.state, search.value, limit] = [state, state.q ?? "", PAGE_TURNS];
    return load().then(() => compare.update(true));
  }

  setLook(options);
  show(options.state ?? {});
  poller = setTimeout(poll, POLL_MS);
  return { show, setLook, unmount: () => (clearTimeout(poller), host.remove()) };
}
