// The browser half: a button on each message, one in a fork's header, and a tab.
// All use the view that `rewind ui` serves.
// dsh runs this as a plain script, so everything stays inside the factory.
window.__ModuleLoader__.load({
  id: "gitless-rewind",
  factory(require) {
    const { createElement, useEffect, useRef, useState } = require("react");

    const API_BASE = "/api/rewind";
    const POLL_MS = 1000;
    const ICON = [
      '<svg width="16" height="16" viewBox="0 0 16 16" fill="none" stroke="currentColor"',
      ' stroke-width="1.3" stroke-linecap="round" stroke-linejoin="round">',
      '<path d="M6 3 2.5 6.5 6 10M3 6.5h6.5a3.5 3.5 0 0 1 0 7H7"/></svg>',
    ].join("");
    const STYLE = `.rewind-view {
      --rewind-back: var(--dsw-alias-bg-base);
      --rewind-text: var(--dsw-alias-label-primary);
      --rewind-dim: var(--dsw-alias-label-secondary);
    }
    /* dsh's unseen handles for the chat's width would lie over the tab, and take its clicks. */
    body:has(.rewind-view:not([data-floating])) [data-width-handle] { display: none; }
    .rewind-way-back {
      padding: 3px 10px; border: 1px solid var(--dsw-alias-border-l3); border-radius: 8px; background: none;
      color: var(--dsw-alias-label-secondary); font: inherit; font-size: 13px; cursor: pointer;
    }
    .rewind-way-back:hover { background: var(--dsw-alias-interactive-bg-hover); }
    .rewind-result {
      max-height: 22em; overflow: auto; padding: 2px 12px; border-left: 2px solid var(--dsw-alias-border-l3);
      color: var(--dsw-alias-label-secondary); font-size: 13px; line-height: 1.6;
      white-space: pre-wrap; overflow-wrap: anywhere;
    }
    .rewind-result[data-kind="error"] { border-color: var(--dsw-alias-state-error-primary); }`;

    /** The session of each handover that the page has already followed, by the handover's id. */
    const followed = new Map();
    let isOpeningDialog = false;

    /**
     * @template {keyof ViewModules} Name
     * @param {Name} name
     * @returns {Promise<ViewModules[Name]>}
     */
    function loadModule(name) {
      return import(new URL(`${API_BASE}/view/${name}.js`, location.href).href);
    }

    /**
     * @param {"GET" | "POST"} method
     * @param {string} route
     * @param {string} sessionId
     */
    function call(method, route, sessionId) {
      return fetch(`${API_BASE}/${route}?dsh=${encodeURIComponent(sessionId)}`, { method });
    }

    /** @returns {Look} */
    function currentLook() {
      return {
        theme: document.querySelector("[data-ds-dark-theme]") ? "dark" : "light",
        language: document.documentElement.lang || "en",
      };
    }

    /**
     * @param {string} english
     * @param {string} chinese
     */
    function say(english, chinese) {
      return currentLook().language.startsWith("zh") ? chinese : english;
    }

    /**
     * After a rewind, opens the fork with the prompt in its input box.
     * After one is taken back, opens the original.
     * @param {DshClient} ctx
     * @param {string} sessionId
     */
    async function handOver(ctx, sessionId) {
      const response = await call("GET", "handover", sessionId);
      /** @type {Handover} */
      const { id, session, prompt } = await response.json();
      if (!session || followed.has(id)) return;
      followed.set(id, session);

      await waitUntilListed(ctx, session);
      const workspace = ctx.get("uiWorkspace");
      if (workspace?.openSession) await workspace.openSession(session);
      else await ctx.sessions.open(session);
      if (prompt) ctx.conversation.input.for(ctx.sessions.scope(session)).setDraft(prompt);
      await call("POST", "handover", sessionId);
    }

    /**
     * Resolves to whether the page has moved to another session, which the poller may have seen to first.
     * @param {DshClient} ctx
     * @param {string} sessionId
     * @param {Plan} done
     */
    async function afterRestore(ctx, sessionId, done) {
      await handOver(ctx, sessionId);
      const changesSession = done.revived || done.prompt !== null;
      return Boolean(changesSession) && [...followed.values()].includes(done.revived ?? done.session);
    }

    /**
     * Waits for dsh's page to hear of a new or unarchived session, for ten seconds at most.
     * @param {DshClient} ctx
     * @param {string} sessionId
     */
    async function waitUntilListed(ctx, sessionId) {
      for (let tries = 0; tries < 200; tries++) {
        const archived = ctx.get("workspaces")?.list.getSnapshot().archivedSessionIds ?? [];
        if (ctx.sessions.list.getSnapshot().byId[sessionId] && !archived.includes(sessionId)) return;
        await new Promise((resolve) => setTimeout(resolve, 50));
      }
    }

    /**
     * @param {DshClient} ctx
     * @param {string} sessionId
     * @param {DialogSubject} subject
     */
    async function showDialog(ctx, sessionId, subject) {
      const [{ openRewind }, { createApi }, { translator }, { oneLine }] = await Promise.all([
        loadModule("dialog"),
        loadModule("api"),
        loadModule("strings"),
        loadModule("dom"),
      ]);
      const { theme, language } = currentLook();
      const api = createApi(API_BASE, { dsh: sessionId });
      /** @type {Branch[]} */
      let branches = [];
      /** @type {Promise<void> | undefined} */
      let prepared;

      async function prepare() {
        await api.post("sync", {});
        const timeline = await api.get("timeline", { scope: "project", limit: 200 });
        branches = timeline.branches;
      }

      /**
       * Preparing is part of the first preview, so the dialog opens at once and shows any failure.
       * @type {Api["get"]}
       */
      async function getOncePrepared(route, fields) {
        prepared ??= prepare();
        await prepared;
        return api.get(route, fields);
      }

      await openRewind({
        api: { get: getOncePrepared, post: api.post },
        t: translator(language),
        theme,
        session: sessionId,
        ...subject,
        nameOf: (session) => oneLine(branches.find((branch) => branch.session === session)?.title ?? session),
        onDone: (done) => afterRestore(ctx, sessionId, done),
      });
    }

    /**
     * @param {DshClient} ctx
     * @param {string} sessionId
     * @param {DialogSubject} subject
     */
    async function openDialog(ctx, sessionId, subject) {
      if (isOpeningDialog) return;
      isOpeningDialog = true;
      try {
        await showDialog(ctx, sessionId, subject);
      } finally {
        isOpeningDialog = false;
      }
    }

    /**
     * @param {DshClient} ctx
     * @param {string} sessionId
     * @param {Element} message
     */
    function onRewindClick(ctx, sessionId, message) {
      const anchor = message.getAttribute("data-chat-anchor-key") ?? "";
      const checkpoint = `msg:${anchor.replace(/^\d+:input-message/, "")}`;
      return openDialog(ctx, sessionId, { checkpoint, canFork: true, mustFork: true });
    }

    /**
     * In the header of a session that a rewind opened.
     * @param {{ ctx: DshClient, sessionId: string }} props
     */
    function WayBackButton({ ctx, sessionId }) {
      const [offer, setOffer] = useState(/** @type {WayBack["offer"]} */ (null));
      useEffect(() => {
        call("GET", "way-back", sessionId)
          .then((response) => response.json())
          .then((/** @type {WayBack} */ answer) => setOffer(answer.offer))
          .catch(() => setOffer(null));
      }, [sessionId]);
      if (!offer) return null;

      const isUndo = offer === "undo";
      const label = isUndo
        ? say("Undo this rewind", "撤销这次回退")
        : say("Reopen the original", "重新打开原对话");
      const onClick = () =>
        isUndo ? openDialog(ctx, sessionId, { action: "unfork" }) : call("POST", "way-back", sessionId);
      return createElement("button", { type: "button", className: "rewind-way-back", onClick }, label);
    }

    /**
     * dsh's own row would show only the first line of /rewind's or /diff's result, and hide its warnings.
     * @param {{ node: DshCommandNode }} props
     */
    function CommandResult({ node }) {
      const { kind = "running", text = "…" } = node.outcome ?? {};
      const command = createElement("strong", null, `/${node.name}${node.args ?? ""}\n`);
      return createElement(
        "div",
        { className: "rewind-result", "data-kind": kind, tabIndex: 0 },
        command,
        text,
      );
    }

    /**
     * dsh has no slot on a message, so the buttons go into its own row of actions.
     * @param {DshClient} ctx
     * @param {string} sessionId
     */
    function addMissingButtons(ctx, sessionId) {
      const messages = document.querySelectorAll('[data-chat-flow-kind="user"]:not(:has([data-rewind]))');
      for (const message of messages) {
        const neighbour = [...message.querySelectorAll("button")].at(-1);
        if (!neighbour) continue;
        const button = document.createElement("button");
        button.type = "button";
        button.className = neighbour.className;
        button.title = say("Rewind to before this message", "回退到这条消息之前");
        button.ariaLabel = button.title;
        button.dataset.rewind = "";
        button.innerHTML = ICON;
        button.onclick = () => onRewindClick(ctx, sessionId, message);
        neighbour.parentElement?.append(button);
      }
    }

    /**
     * Keeps a button on each message, and watches for a rewind by command. Returns what stops both.
     * @param {DshClient} ctx
     * @param {string} sessionId
     */
    function watchSession(ctx, sessionId) {
      const observer = new MutationObserver(() => addMissingButtons(ctx, sessionId));
      observer.observe(document.body, { childList: true, subtree: true });
      addMissingButtons(ctx, sessionId);
      const poller = setInterval(() => handOver(ctx, sessionId).catch(() => false), POLL_MS);
      return () => {
        observer.disconnect();
        clearInterval(poller);
        for (const button of document.querySelectorAll("[data-rewind]")) button.remove();
      };
    }

    /**
     * @param {DshClient} ctx
     * @param {string} sessionId
     * @param {HTMLElement} container
     */
    async function mountView(ctx, sessionId, container) {
      const [{ mount }] = await Promise.all([loadModule("view"), call("POST", "sync", sessionId)]);
      return mount(container, {
        apiBase: API_BASE,
        apiFields: { dsh: sessionId },
        state: { session: sessionId },
        mustFork: (record) => record.host === "dsh",
        onRewound: (done) => afterRestore(ctx, sessionId, done),
        ...currentLook(),
      });
    }

    /**
     * Shows the view in dsh's theme and language. Returns what removes it.
     * @param {DshClient} ctx
     * @param {string} sessionId
     * @param {HTMLElement} container
     */
    function showTimeline(ctx, sessionId, container) {
      const mounted = mountView(ctx, sessionId, container);
      const observer = new MutationObserver(() => mounted.then((view) => view.setLook(currentLook())));
      for (const target of [document.documentElement, document.body]) {
        observer.observe(target, { attributeFilter: ["data-ds-dark-theme", "lang"] });
      }
      return () => {
        observer.disconnect();
        mounted.then((view) => view.unmount());
      };
    }

    /**
     * @param {DshClient} ctx
     * @param {{ name: string, key?: string, label?: () => string }} slot
     * @param {import("react").FunctionComponent<never>} component
     */
    function fillSlot(ctx, slot, component) {
      ctx.slots.inject(slot.name, () => ctx.slots.register({ id: "rewind", order: 50, ...slot }, component));
    }

    /** @param {DshClient} ctx */
    function apply(ctx) {
      const style = document.createElement("style");
      style.textContent = STYLE;
      document.head.append(style);
      ctx.effect(() => () => style.remove());

      /** @param {{ sessionId: string }} props */
      function Buttons({ sessionId }) {
        useEffect(() => watchSession(ctx, sessionId), [sessionId]);
        return createElement(WayBackButton, { ctx, sessionId, key: sessionId });
      }

      /** @param {{ sessionId: string }} props */
      function TimelineTab({ sessionId }) {
        const container = useRef(/** @type {HTMLElement | null} */ (null));
        useEffect(() => {
          if (!container.current) return undefined;
          return showTimeline(ctx, sessionId, container.current);
        }, [sessionId]);
        const size = { height: "calc(100dvh - 230px)", minHeight: 320, width: "100%" };
        return createElement("div", { ref: container, style: size });
      }

      fillSlot(ctx, { name: "conversation.session.header.actions" }, Buttons);
      fillSlot(ctx, { name: "conversation.view", label: () => say("Timeline", "时间线") }, TimelineTab);
      for (const key of ["rewind", "diff"]) {
        fillSlot(ctx, { name: "conversation.chat.commandview", key }, CommandResult);
      }
    }

    return { inject: ["slots", "sessions", "conversation"], apply };
  },
});
