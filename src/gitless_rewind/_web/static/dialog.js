// The rewind dialog. It applies exactly the plan that it last showed.
import { choice, fill, h, keepingFocus, oneLine, paged, problem, styledRoot, visible } from "./dom.js";

export async function openRewind({ api, t, theme, checkpoint, session, canFork, mustFork = false, nameOf = oneLine, onDone = () => false }) {
  const { host, root, styled } = styledRoot(document.body);
  Object.assign(host.dataset, { theme, floating: "" });
  const dialog = root.appendChild(h("dialog", { lang: t.language, "aria-labelledby": "heading", onclose: () => (isBusy === "applying" ? dialog.showModal() : host.remove()) }));
  let request = { checkpoint, session, fork: mustFork };
  let skipped = new Set();
  let whole, plan, failure, isBusy, resolution = "stop", ticket = 0;
  dialog.oncancel = (event) => isBusy === "applying" && event.preventDefault();

  const allPaths = () => [...new Set([...whole.changes, ...whole.conflicts].map((row) => row.path))];
  const isEmptied = () => skipped.size > 0 && !chosenPaths().length;

  // A path stands for all that is below it, so one above a skipped path cannot be chosen.
  function chosenPaths() {
    const above = new Set([...skipped].flatMap((path) => path.split("/").map((_, depth, names) => names.slice(0, depth + 1).join("/"))));
    return allPaths().filter((path) => !above.has(path.replace(/\/$/, "")));
  }

  function fields() {
    const chosen = skipped.size ? chosenPaths() : [];
    const paths = !skipped.size ? {} : chosen.length < skipped.size ? { path: chosen } : { skip: [...skipped] };
    return { ...request, ...paths };
  }

  async function preview(changes, keptFailure) {
    const mine = ++ticket;
    [request, failure, isBusy] = [{ ...request, ...changes }, keptFailure, true];
    draw();
    try {
      const all = await api.get("rewind", request);
      if (mine !== ticket) return;
      whole = all;
      const exact = skipped.size && !isEmptied() ? await api.get("rewind", fields()) : all;
      if (mine !== ticket) return;
      plan = exact;
    } catch (error) {
      if (mine !== ticket) return;
      [plan, failure] = [null, error];
    }
    isBusy = false;
    draw();
  }

  async function apply() {
    isBusy = "applying";
    draw();
    try {
      const done = await api.post("rewind", { ...fields(), plan: plan.plan });
      isBusy = false;
      (await onDone(done)) ? dialog.close() : drawResult(done);
    } catch (error) {
      preview({}, error);
    }
  }

  const list = (rows, render) => h("ul", {}, paged(rows, render, (left) => t("more", left)));
  const section = (title, rows, render, extra) => rows.length > 0 && h("section", {}, h("h3", {}, `${title} (${rows.length})`), list(rows, render), extra);
  const note = (row) => h("li", {}, h("code", {}, visible(row.path)), h("span.why", {}, t(row.reason)));
  const box = (key, checked, onchange, ...label) => h("label", {}, h("input", { type: "checkbox", checked, "data-key": key, onchange: (event) => onchange(event.target.checked) }), label);

  function change(row, isPlanned) {
    const choose = (isChosen) => {
      isChosen ? skipped.delete(row.path) : skipped.add(row.path);
      preview();
    };
    return h("li", {}, box(`file ${row.path}`, isPlanned, choose, h(`span.action.${row.action}`, {}, t(`do-${row.action}`)), " ", h("code", {}, visible(row.path))));
  }

  function conflict(row) {
    const reason = t(["binary", "deleted"].includes(row.reason) ? `why-${row.reason}` : row.reason);
    const who = row.by.length ? t("by", row.by.map(nameOf).join(", ")) : row.can_force && row.reason !== "uncertain" && t("byHand");
    return h("li", {}, h("code", {}, visible(row.path)), h("span.why", {}, [reason, who].filter(Boolean).join("; ")));
  }

  function changes() {
    const chooseAll = (isChosen) => {
      skipped = new Set(isChosen ? [] : allPaths());
      preview();
    };
    const resolve = (chosen) => {
      resolution = chosen;
      preview({ force: chosen === "force", skip_conflicts: chosen === "skip_conflicts" });
    };
    const ways = choice(t("conflicts"), { stop: t("stop"), skip_conflicts: t("skip_conflicts"), force: t("force") }, resolution, resolve);
    // The ticks are read from the plan that will be applied, and each of its rows is listed.
    const exact = isBusy || isEmptied() ? null : plan;
    const planned = new Set(exact ? exact.changes.map((row) => row.path) : chosenPaths());
    const listed = (key) => [...new Map([...whole[key], ...(exact?.[key] ?? [])].map((row) => [row.path, row])).values()];
    return [
      whole.session !== session && (whole.scope === "session" || request.fork) && request.action !== "redo" && h("p", {}, t("ofSession", nameOf(whole.session))),
      (exact ?? whole).warnings.map((text) => h("p.warning", {}, t.message(visible(text)))),
      section(t("conflicts"), listed("conflicts"), conflict, ways),
      section(t("willChange"), listed("changes"), (row) => change(row, planned.has(row.path)), whole.changes.length > 1 && box("all", !skipped.size, chooseAll, t("chooseAll"))),
      !listed("changes").length && !listed("conflicts").length && h("p", {}, t("nothing")),
      section(t("kept"), whole.kept, note),
      section(t("unrestorable"), whole.unrestorable, note),
    ];
  }

  function draw() {
    const isRedo = request.action === "redo";
    const setScope = (scope) => {
      skipped = new Set();
      preview({ scope });
    };
    const scrolled = [...dialog.querySelectorAll(".body, ul")].map((node) => ({ top: node.scrollTop, rows: node.children.length }));
    const isReady = plan && !plan.blocked && !isBusy && !isEmptied();
    keepingFocus(root, () =>
      fill(
        dialog,
        h("h2", { id: "heading" }, t(isRedo ? "redoTitle" : canFork ? "before" : "rewindHere")),
        h(
          ".body",
          { ariaBusy: Boolean(isBusy) },
          whole?.label && !isRedo && h("blockquote", {}, oneLine(whole.label)),
          whole && !isRedo && choice(t("reverse"), { session: t("own"), workspace: t("all") }, request.scope ?? whole.scope, setScope),
          failure && problem({ message: t.message(failure.message) }),
          whole ? changes() : !failure && h("p.hint", {}, t("loading")),
          whole && isEmptied() && h("p.hint", {}, t("chooseSome")),
          whole && mustFork && !isRedo && h("p.hint", {}, t("willFork")),
          whole && canFork && !mustFork && !isRedo && box("fork", request.fork, (fork) => preview({ fork }), t("alsoFork")),
        ),
        h("footer", {}, closeButton("cancel"), h("button.primary", { disabled: !isReady, "data-key": "apply", onclick: apply }, t(isRedo ? "redo" : "rewind"))),
      ),
    );
    dialog.querySelectorAll(".body, ul").forEach((node, place) => {
      const { top = 0, rows = 0 } = scrolled[place] ?? {};
      for (let more; node.children.length < rows && (more = node.querySelector(":scope > li > .link")); ) more.click();
      node.scrollTop = top;
    });
  }

  function drawResult(done) {
    const redo = () => {
      [request, skipped, whole, resolution] = [{ action: "redo", session: done.session }, new Set(), null, "stop"];
      preview({});
    };
    const text = (label, value) => value && h("label.text", {}, t(label), h("textarea", { readOnly: true, value, onfocus: (event) => event.target.select() }));
    const quoted = (word) => (/^[\w./=:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
    fill(
      dialog,
      h("h2", { id: "heading" }, t(done.action === "redo" ? "redone" : "done")),
      h(".body", {}, h("p", {}, `${t("changed", done.changes.length)} ${t("saved", done.rescue)}`), text("prompt", done.prompt), text("openFork", done.open_command.map(quoted).join(" "))),
      h("footer", {}, done.action !== "redo" && h("button", { onclick: redo }, t("redo")), closeButton("close")),
    );
    dialog.querySelector("footer button:last-child").focus();
  }

  const closeButton = (label) => h("button", { disabled: isBusy === "applying", autofocus: true, "data-key": "close", onclick: () => dialog.close() }, t(label));

  await styled;
  preview({});
  dialog.showModal();
}
