// The browser half: a button on each message, and a tab. Both use the view that `rewind ui` serves.
window.__ModuleLoader__.load({
  id: "gitless-rewind",
  factory(require) {
    const { createElement, useEffect, useRef } = require("react");
    const apiBase = "/api/rewind";
    const load = (name) => import(new URL(`${apiBase}/view/${name}.js`, location.href).href);
    const look = () => ({ theme: document.querySelector("[data-ds-dark-theme]") ? "dark" : "light", language: document.documentElement.lang || "en" });
    const say = (english, chinese) => (look().language.startsWith("zh") ? chinese : english);
    const post = (route, id) => fetch(`${apiBase}/${route}?dsh=${encodeURIComponent(id)}`, { method: "POST" });
    const ICON = "M6 3 2.5 6.5 6 10M3 6.5h6.5a3.5 3.5 0 0 1 0 7H7";
    const STYLE = `.rewind-view { --rewind-back: var(--dsw-alias-bg-base); --rewind-text: var(--dsw-alias-label-primary); --rewind-dim: var(--dsw-alias-label-secondary); }`;

    function rewindButton(model, onclick) {
      const label = say("Rewind to before this message", "回退到这条消息之前");
      const button = Object.assign(document.createElement("button"), { type: "button", className: model.className, title: label, ariaLabel: label, onclick });
      button.dataset.rewind = "";
      button.innerHTML = `<svg width="16" height="16" viewBox="0 0 16 16" fill="none" stroke="currentColor" stroke-width="1.3" stroke-linecap="round" stroke-linejoin="round"><path d="${ICON}"/></svg>`;
      return button;
    }

    function apply(ctx) {
      const style = document.head.appendChild(Object.assign(document.createElement("style"), { textContent: STYLE }));
      ctx.effect(() => () => style.remove());
      const opened = new Set();
      let opening;

      // After a rewind, by the button or by /rewind: open the fork with the prompt in its input box.
      async function handOver(id) {
        const { session, prompt } = await fetch(`${apiBase}/handover?dsh=${encodeURIComponent(id)}`).then((response) => response.json());
        if (!session || opened.has(session)) return Boolean(session);
        opened.add(session);
        for (let tries = 0; tries < 200 && !ctx.sessions.list.getSnapshot().byId[session]; tries++) await new Promise((done) => setTimeout(done, 50));
        await (ctx.get("uiWorkspace")?.openSession ? ctx.get("uiWorkspace").openSession(session) : ctx.sessions.open(session));
        ctx.conversation.input.for(ctx.sessions.scope(session)).setDraft(prompt);
        await post("handover", id);
        return true;
      }

      async function openDialog(id, messageId) {
        const [{ openRewind }, { createApi }, { translator }, { oneLine }] = await Promise.all(["dialog", "api", "strings", "dom"].map(load));
        const { theme, language } = look();
        const direct = createApi(apiBase, { dsh: id });
        let ready, branches = [];
        const prepare = async () => (await direct.post("sync", {}), ({ branches } = await direct.get("timeline", { scope: "project", limit: 200 })));
        // The dialog opens at once, and shows the failure if the program does not answer.
        const api = { ...direct, get: async (...request) => (await (ready ??= prepare()), direct.get(...request)) };
        const nameOf = (session) => oneLine(branches.find((branch) => branch.session === session)?.title ?? session);
        await openRewind({ api, t: translator(language), theme, checkpoint: `msg:${messageId}`, session: id, canFork: true, mustFork: true, nameOf, onDone: () => handOver(id) });
      }

      // dsh has no slot on a message, so the buttons go into its own row of actions.
      function Buttons({ sessionId }) {
        useEffect(() => {
          const decorate = () => {
            for (const row of document.querySelectorAll('[data-chat-flow-kind="user"]:not(:has([data-rewind]))')) {
              const last = [...row.querySelectorAll("button")].at(-1);
              const messageId = () => row.dataset.chatAnchorKey.replace(/^\d+:input-message/, "");
              last?.parentElement.append(rewindButton(last, () => (opening ??= openDialog(sessionId, messageId()).finally(() => (opening = null)))));
            }
          };
          const observer = new MutationObserver(decorate);
          observer.observe(document.body, { childList: true, subtree: true });
          decorate();
          const poller = setInterval(() => handOver(sessionId).catch(() => {}), 1000);
          return () => {
            observer.disconnect();
            clearInterval(poller);
            for (const button of document.querySelectorAll("[data-rewind]")) button.remove();
          };
        }, [sessionId]);
        return null;
      }

      function Timeline({ sessionId }) {
        const container = useRef();
        useEffect(() => {
          const options = { apiBase, apiFields: { dsh: sessionId }, state: { session: sessionId }, mustFork: (record) => record.host === "dsh", onRewound: () => handOver(sessionId) };
          const node = container.current;
          const view = Promise.all([load("view"), post("sync", sessionId)]).then(([{ mount }]) => mount(node, { ...options, ...look() }));
          const observer = new MutationObserver(() => view.then(({ setLook }) => setLook(look())));
          for (const target of [document.documentElement, document.body]) observer.observe(target, { attributeFilter: ["data-ds-dark-theme", "lang"] });
          return () => (observer.disconnect(), view.then(({ unmount }) => unmount()));
        }, [sessionId]);
        return createElement("div", { ref: container, style: { height: "calc(100dvh - 230px)", minHeight: 320, width: "100%" } });
      }

      const add = (name, extra, Component) => ctx.slots.inject(name, () => ctx.slots.register({ name, id: "rewind", order: 50, ...extra }, Component));
      add("conversation.session.header.actions", {}, Buttons);
      add("conversation.view", { label: () => say("Timeline", "时间线") }, Timeline);
    }

    return { inject: ["slots", "sessions", "conversation"], apply };
  },
});
