// Routes and commands, for the web profile.
/** @import { Capture } from "./capture.js" */
/** @import { Program } from "./program.js" */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ChatRows } from "./chat-rows.js";
import { CodedError, messageOf, refusal } from "./errors.js";
import { BUNDLE } from "./program.js";
import { Rewinder } from "./rewinder.js";
import { messagesIn, readSession, titleOf } from "./sessions.js";

// In the copy that `rewind install` made, or else in the Python package.
const VIEW = [join(BUNDLE, "view"), join(BUNDLE, "../../_web/static")].find(existsSync);
const LARGEST_BODY = 2 ** 20;
const MOST_TITLES = 100;
const ROUTES = {
  timeline: ["GET"],
  version: ["GET"],
  summary: ["GET"],
  "file-diff": ["GET"],
  sizes: ["GET"],
  colours: ["GET"],
  image: ["GET"],
  log: ["GET"],
  deleted: ["GET"],
  rewind: ["GET", "POST"],
  "rewind-progress": ["GET"],
  sync: ["POST"],
  "way-back": ["GET", "POST"],
  handover: ["GET", "POST"],
};
// An image may be an SVG with a script. Opened by its address, it is saved and never run.
const IMAGE_HEADERS = {
  "content-security-policy": "sandbox; default-src 'none'",
  "content-disposition": "attachment",
  "x-content-type-options": "nosniff",
  "cross-origin-resource-policy": "same-origin",
  "cache-control": "no-store",
};
const COMMANDS = [
  {
    name: "rewind",
    description: "Go back to before one of your messages, files included",
    input: { hint: "list | undo | <turn:N|seq:N|messageId> [rewind|list-files|dry-run]" },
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
  const rows = new ChatRows(ctx);
  capture.showNotice = (session, text) => rows.show(session, text.replace(/^rewind: /, ""));
  const rewinder = new Rewinder(ctx, program, capture, rows);
  rewinder.watchArchive();
  const handlers = new Handlers(ctx, program, rewinder);
  for (const [route, methods] of Object.entries(ROUTES)) {
    register(ctx, route, methods, (request) => handlers.route(route, request).catch(refusedRequest));
  }
  if (VIEW) serveView(ctx, VIEW);
  ctx.inject(["commands"], ({ commands }) => {
    for (const command of COMMANDS) {
      commands.register({
        ...command,
        handler: async (call) => {
          const text = rows.textFor(call);
          return text ? { kind: "success", text } : handlers.command(command.name, call).catch(failedCommand);
        },
      });
    }
  });
}

/** @param {BridgeAnswer["document"]} image */
function imageResponse({ media_type = "", base64 = "" }) {
  const headers = { ...IMAGE_HEADERS, "content-type": media_type };
  return new Response(Buffer.from(base64, "base64"), { headers });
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
    const id = new URL(request.url).searchParams.get("dsh") ?? "";
    if (route === "handover") return this.#handover(id, method);
    if (route === "way-back") return this.#wayBack(id, method);
    return this.#passOn(route, id, request);
  }

  /**
   * A route that the program answers.
   * @param {string} route
   * @param {string} id
   * @param {Request} request
   */
  async #passOn(route, id, request) {
    const { method } = request;
    const body = method === "POST" ? await request.text() : "";
    if (body.length > LARGEST_BODY) {
      const error = new CodedError("body-too-large", "The body is larger than 1 MiB.");
      return Response.json(refusal(error), { status: 413 });
    }
    const folder = await this.#rewinder.folderOf(id);
    const news = route === "sync" ? await this.#rewinder.newsOf(id) : {};
    const call = { route, method, body, query: new URL(request.url).search.slice(1), folder, ...news };
    const restores = route === "rewind" && method === "POST";
    const { status, document } = await this.#ask(id, call, restores);
    if (route === "timeline") await this.#useDshTitles(document.branches ?? []);
    if (route === "image" && status === 200) return imageResponse(document);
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
   * The page asks with GET which session to open, and says with POST that it has.
   * @param {string} id
   * @param {string} method
   */
  async #handover(id, method) {
    if (method === "GET") return Response.json(this.#rewinder.handovers.of(id));
    await this.#rewinder.handovers.finish(id);
    return Response.json({});
  }

  /**
   * @param {string} id
   * @param {string} method
   */
  async #wayBack(id, method) {
    if (method === "POST") await this.#rewinder.reopenOriginalOf(id);
    return Response.json(await this.#rewinder.wayBackOf(id));
  }

  /** @param {Branch[]} branches */
  async #useDshTitles(branches) {
    for (const branch of branches.filter(({ host }) => host === "dsh").slice(-MOST_TITLES)) {
      branch.title = (await titleOf(this.#ctx, branch.session)) || branch.title;
    }
  }
}
