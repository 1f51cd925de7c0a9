// Two checkpoints: a tree of the files that differ, and one file's lines.
import { choice, counts, fill, h, keepingFocus, paged, problem, visible } from "./dom.js";

const LINK = "120000";
const LINE_TYPES = { same: ["context", " "], added: ["insert", "+"], removed: ["delete", "-"] };
let library;
const diff2html = () =>
  (library ??= new Promise((done, fail) => {
    const src = new URL("vendor/diff2html.min.js", import.meta.url);
    document.head.append(h("script", { src, onload: () => done(globalThis.Diff2Html), onerror: () => fail(new Error(`${src} did not load`)) }));
  }));

export function createCompare(view, root) {
  const [head, tree, lines] = [h(".range"), h("nav.tree"), h(".lines", { tabIndex: 0 })];
  const node = h("section.compare", {}, head, h(".panes", {}, tree, lines));
  let summary, shown, ticket = 0;

  async function update(isStale) {
    const { t, state } = view;
    const mine = ++ticket;
    node.classList.toggle("idle", !state.from);
    node.ariaLabel = t("changes");
    if (!state.from) return fill(head, h("p.hint", {}, t("pick")));
    const ends = { from: state.from, to: state.to, session: state.session };
    try {
      const isNew = isStale || shown !== `${state.from} ${state.to}`;
      if (isNew) {
        fill(tree, h("p.hint", {}, t("loading")));
        fill(lines);
        shown = null;
        const found = await view.api.get("summary", ends);
        if (mine !== ticket) return;
        [summary, shown] = [found, `${state.from} ${state.to}`];
      }
      const file = summary.files.find((one) => one.path === state.path) ?? summary.files[0];
      keepingFocus(root, drawHead);
      if (isNew) fill(tree, file ? folder(summary.files, 0, file.path) : h("p.hint", {}, t("noChanges")));
      for (const button of tree.querySelectorAll(".file")) button.ariaCurrent = button.path === file.path;
      const page = file && (await part(ends, file, 0));
      if (mine === ticket) fill(lines, page).scrollTo(0, 0);
    } catch (error) {
      if (mine === ticket) fill(shown ? lines : tree, problem(error));
    }
  }

  function drawHead() {
    const { t, state } = view;
    fill(
      head,
      h(".ends", {}, h("span", {}, view.describe(summary.from)), "→", h("span", {}, summary.to ? view.describe(summary.to) : t("workspace"))),
      h("span.stat", {}, t.files(summary.totals.files), counts(summary.totals)),
      summary.not_compared.length > 0 && h("span.mark", { title: summary.not_compared.slice(0, 20).map((row) => visible(row.path)).join("\n") }, t("notCompared", summary.not_compared.length)),
      summary.to && h("button", { "data-key": "workspace", onclick: () => view.choose({ to: null }) }, t("toWorkspace")),
      choice(t("layout"), { unified: t("unified"), split: t("split") }, state.layout ?? "unified", (layout) => view.choose({ layout })),
    );
  }

  // A folder's rows are made when it is opened, so thousands of files cost nothing until then.
  function folder(files, depth, chosen) {
    const groups = new Map();
    for (const file of files) {
      const names = file.path.split("/");
      const name = names[depth] + (names.length > depth + 1 ? "/" : "");
      groups.has(name) ? groups.get(name).push(file) : groups.set(name, [file]);
    }
    const row = ([name, inside]) => {
      if (!name.endsWith("/")) return h("li", {}, fileButton(name, inside[0], chosen));
      const total = (key) => inside.reduce((sum, file) => sum + file[key], 0);
      const details = h("details", {}, h("summary", {}, h("span.name", {}, visible(name)), h("span.stat", {}, `(${inside.length})`, counts({ added: total("added"), removed: total("removed") }))));
      details.ontoggle = () => details.children.length === 1 && details.append(folder(inside, depth + 1, chosen));
      details.open = summary.files.length <= 100 || chosen.startsWith(inside[0].path.split("/", depth + 1).join("/") + "/");
      return h("li", {}, details);
    };
    const rows = [...groups].sort(([one], [other]) => other.endsWith("/") - one.endsWith("/"));
    return h("ul", {}, paged(rows, row, (left) => view.t("more", left)));
  }

  function fileButton(name, file, chosen) {
    const properties = { path: file.path, title: visible(file.path), ariaCurrent: file.path === chosen, onclick: () => view.choose({ path: file.path }) };
    const letter = h(`span.status.${file.status}`, { title: view.t(file.status) }, file.status === "retyped" ? "T" : file.status[0].toUpperCase());
    return h("button.file", properties, letter, h("span.name", {}, visible(name)), h("span.stat", {}, counts(file)));
  }

  async function part(ends, { path, old_path }, offset) {
    const { t, state } = view;
    const [page, renderer] = await Promise.all([view.api.get("file-diff", { ...ends, path, old_path, offset }), diff2html()]);
    const { file } = page;
    const notes = [
      file.status === "renamed" ? t("renamedFrom", visible(file.old_path)) : t(file.status),
      [file.old_mode, file.new_mode].includes(LINK) && t("link"),
      file.status !== "retyped" && file.old_mode && file.new_mode && file.old_mode !== file.new_mode && t("mode", `${file.old_mode.slice(2)} → ${file.new_mode.slice(2)}`),
      file.binary && t("binary"),
    ];
    const table = h(".table");
    const outputFormat = state.layout === "split" ? "side-by-side" : "line-by-line";
    // The one place where markup is set. diff2html escapes each line, and is given no name.
    if (page.lines.length) table.innerHTML = renderer.html([asDiff2html(page, t)], { drawFileList: false, outputFormat });
    const loadNext = () => part(ends, file, page.next_offset).then((nodes) => next.replaceWith(...nodes), (error) => next.replaceWith(problem(error)));
    const next = page.next_offset && h("button.link", { onclick: loadNext }, t("cut"));
    return [
      !offset && h("h3", {}, h("span", {}, visible(path)), notes.filter(Boolean).map((note) => h("span.mark", {}, note))),
      page.lines.some((line) => line.cut) && h("p.warning", {}, t("longLines", `rewind diff ${summary.from} ${summary.to ?? ""}`)),
      table,
      next,
    ].filter(Boolean);
  }

  return { node, update };
}

function asDiff2html({ file, lines }, t) {
  const blocks = [];
  for (const line of lines) {
    if (line.kind === "hunk" || !blocks.length) blocks.push({ header: line.kind === "hunk" ? t("fromLine", line.new) : "…", lines: [] });
    if (line.kind === "hunk") continue;
    const [type, prefix] = LINE_TYPES[line.kind];
    const ending = line.cut ? " …" : line.text.endsWith("\n") || [file.old_mode, file.new_mode].includes(LINK) ? "" : `  ⟨${t("noNewline")}⟩`;
    const text = visible(line.text.replace(/\r\n$/, line.kind === "same" ? "" : "␍").replace(/\n$/, ""));
    blocks.at(-1).lines.push({ type, content: prefix + text + ending, oldNumber: line.old ?? undefined, newNumber: line.new ?? undefined });
  }
  return { oldName: "file", newName: "file", language: "", addedLines: 0, deletedLines: 0, isCombined: false, isGitDiff: true, blocks };
}
