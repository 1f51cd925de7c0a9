// Routes and commands, for the web profile.
/** @import { Capture } from "./capture.js" */
/** @import { Program } from "./program.js" */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { CodedError, messageOf, refusal } from "./errors.js";
import { BUNDLE } from "./program.js";
import { Rewinder } from "./rewinder.js";
import { messagesIn, readSession } from "./sessions.js";

// In the copy that `rewind install` made, or else in the Python package.
const VIEW = [join(BUNDLE, "view"), join(BUNDLE, "../../_web/static")].find(existsSync);
const LARGEST_BODY = 2 ** 20;
const MOST_TITLES = 100;
const ROUTES = {
  timeline: ["GET"],
  version: ["GET"],
  summary: ["GET"],
  "file-diff": ["GET"],
  rewind: ["GET", "POST"],
  sync: ["POST"],
  handover: ["GET", "POST"],
};
const COMMANDS = [
  {
    name: "rewind",
    description: "Go back to before one of your messages, files included",
    input: { hint: "list | <seq|messageId> [rewind|list-files|dry-run]" },
  },
  {
    name: "diff",
    description: "Show what changed since the last turn began, or between two checkpoints",
    input: { hint: "[FROM [TO]] | --project" },
  },
];
// The input with which /rewind changes files: one word other than "list", and then perhaps "rewind".
const RESTORING_INPUT = /^\s*(?!list\s*$)\S+(\s+rewind)?\s*$/i;

/**
 * @param {DshWebContext} ctx
 * @param {Program} program
 * @param {Capture} capture
 */
export function serveWeb(ctx, program, capture) {
  const handlers = new Handlers(ctx, program, new Rewinder(ctx, program, capture));
  for (const [route, methods] of Object.entries(ROUTES)) {
    register(ctx, route, methods, (request) => handlers.route(route, request).catch(refusedRequest));
  }
  if (VIEW) serveView(ctx, VIEW);
  ctx.inject(["commands"], ({ commands }) => {
    for (const command of COMMANDS) {
      commands.register({
        ...command,
        handler: (call) => handlers.command(command.name, call).catch(failedCommand),
      });
    }
  });
}

/** @param {unknown} error */
function refusedRequest(error) {
  return Response.json(refusal(error), { status: 409 });
}

/** @param {unknown} error */
function failedCommand(error) {
  return { kind: "error", text: messageOf(error) };
}

/**
 * Only through dsh's guarded registration, which checks its cookie, Host and Origin.
 * @param {DshWebContext} ctx
 * @param {string} path
 * @param {string[]} methods
 * @param {(request: Request) => Promise<Response>} fetch
 */
function register(ctx, path, methods, fetch) {
  ctx.connection.fetch.register({ path: `/api/rewind/${path}`, methods, requestBody: "buffered", fetch });
}

/**
 * The page's scripts and styles.
 * @param {DshWebContext} ctx
 * @param {string} folder
 */
function serveView(ctx, folder) {
  for (const name of readdirSync(folder, { recursive: true, encoding: "utf8" })) {
    if (!/\.(js|css)$/.test(name)) continue;
    const type = name.endsWith(".js") ? "text/javascript" : "text/css";
    const headers = { "content-type": `${type}; charset=utf-8`, "cache-control": "no-cache" };
    const respond = async () => new Response(readFileSync(join(folder, name)), { headers });
    register(ctx, `view/${name.replaceAll("\\", "/")}`, ["GET"], respond);
  }
}

class Handlers {
  #ctx;
  #program;
  #rewinder;

  /**
   * @param {DshWebContext} ctx
   * @param {Program} program
   * @param {Rewinder} rewinder
   */
  constructor(ctx, program, rewinder) {
    this.#ctx = ctx;
    this.#program = program;
    this.#rewinder = rewinder;
  }

  /**
   * @param {string} route
   * @param {Request} request
   */
  async route(route, request) {
    const { method } = request;
    const url = new URL(request.url);
    const id = url.searchParams.get("dsh") ?? "";
    if (route === "handover") return this.#handover(id, method);

    const body = method === "POST" ? await request.text() : "";
    if (body.length > LARGEST_BODY) {
      const error = new CodedError("body-too-large", "The body is larger than 1 MiB.");
      return Response.json(refusal(error), { status: 413 });
    }
    const folder = await this.#rewinder.folderOf(id);
    const news = route === "sync" ? await this.#rewinder.newsOf(id) : {};
    const call = { route, method, body, query: url.search.slice(1), folder, ...news };
    const restores = route === "rewind" && method === "POST";
    const { status, document } = await this.#ask(id, call, restores);
    if (method === "POST") this.#rewinder.finishHandoverSoon(id);
    if (route === "timeline") await this.#useDshTitles(document.branches ?? []);
    return Response.json(document, { status });
  }

  /**
   * @param {string} name
   * @param {DshCommandCall} call
   */
  async command(name, { agent, rawInput }) {
    const { id, cwd } = agent.session.header;
    const news = await this.#rewinder.newsOf(id);
    const { events } = await readSession(this.#ctx, id);
    const messages = messagesIn(events);
    const request = { route: "command", name, session: id, folder: cwd, input: rawInput, ...news, messages };
    const restores = name === "rewind" && RESTORING_INPUT.test(rawInput);
    const { document } = await this.#ask(id, request, restores);
    this.#rewinder.finishHandoverSoon(id);
    return { kind: document.kind ?? "error", text: document.text ?? document.error?.message };
  }

  /**
   * @param {string} id
   * @param {object} request
   * @param {boolean} restores whether the request changes files
   */
  #ask(id, request, restores) {
    return restores ? this.#rewinder.rewind(id, request) : this.#program.ask(request);
  }

  /**
   * The page asks with GET which fork to open, and says with POST that it has.
   * @param {string} id
   * @param {string} method
   */
  async #handover(id, method) {
    if (method === "GET") return Response.json(this.#rewinder.handoverOf(id));
    await this.#rewinder.finishHandover(id);
    return Response.json({});
  }

  /** @param {Branch[]} branches */
  async #useDshTitles(branches) {
    const query = this.#ctx.get("sessionQuery");
    if (!query) return;
    for (const branch of branches.filter(({ host }) => host === "dsh").slice(-MOST_TITLES)) {
      try {
        const { title } = await query.readTitle(branch.session);
        if (title) branch.title = title;
      } catch {
        // The branch keeps rewind's own title.
      }
    }
  }
}
