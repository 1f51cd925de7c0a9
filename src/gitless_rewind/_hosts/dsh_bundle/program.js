// Running `rewind`: a short process for each event, and one that stays for the page and the commands.
/** @import { ChildProcess } from "node:child_process" */
import { spawn } from "node:child_process";
import { appendFileSync, existsSync, mkdirSync, readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { messageOf } from "./errors.js";

export const BUNDLE = dirname(fileURLToPath(import.meta.url));
const DEFAULT_TIMEOUT_SECONDS = 12;
const ANSWER_MS = 600_000;

/** @typedef {(point: ForkPoint) => Promise<string>} Fork Forks a conversation, and gives the new id. */

/**
 * @typedef {object} Caller Someone who waits for the bridge's answer.
 * @property {(answer: BridgeAnswer) => void} resolve
 * @property {(error: Error) => void} reject
 * @property {Fork} [fork]
 */

export class Program {
  #command;
  #environment;
  #ledger;
  #timeoutMs;
  #givesNotices;
  /** @type {ChildProcess | null} The process that stays. _hosts/dsh_bridge.py describes what it speaks. */
  #bridge = null;
  /** @type {Map<number, Caller>} By the request's id. */
  #callers = new Map();
  #lastId = 0;

  /** @param {BundleConfig} config */
  constructor(config) {
    const installed = readInstalled();
    this.#command = config.program ?? installed.program ?? programAbove(BUNDLE);
    this.#environment = environmentFor(config);
    this.#ledger = this.#environment.REWIND_LEDGER ?? installed.ledger;
    this.#timeoutMs = (config.timeoutSeconds ?? installed.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS) * 1000;
    this.#givesNotices = installed.notes ?? true;
  }

  /**
   * Reports an event. Never rejects.
   * @param {HookEvent & { session: string, folder: string }} event
   * @returns {Promise<HookReply>}
   */
  async hook(event) {
    try {
      return replyIn(await this.#runHook(event));
    } catch (error) {
      const cause = `${this.#command} ${messageOf(error)}.`;
      this.logFailure(event.folder, cause);
      const advice = "Run `rewind doctor` in a terminal.";
      const notice = `rewind: This turn may not be fully recorded. ${cause} ${advice}`;
      return event.kind === "end" && this.#givesNotices ? { hasFailed: true, notice } : { hasFailed: true };
    }
  }

  /**
   * Sends a request to the bridge, which is started if it is not running.
   * @param {object} request
   * @param {Fork} [fork] for a request that may need one
   * @returns {Promise<BridgeAnswer>}
   */
  async ask(request, fork) {
    this.#lastId += 1;
    const id = this.#lastId;
    let timer;
    try {
      return await new Promise((resolve, reject) => {
        this.#callers.set(id, { resolve, reject, fork });
        timer = setTimeout(() => reject(new Error(`${this.#command} did not answer.`)), ANSWER_MS);
        this.#bridge ??= this.#startBridge();
        this.#bridge.stdin?.write(jsonLine({ id, ...request }));
      });
    } finally {
      clearTimeout(timer);
      this.#callers.delete(id);
    }
  }

  /**
   * Writes to the log that `rewind status` reads. A program that cannot run cannot do that itself.
   * @param {string | undefined} folder
   * @param {string} message
   */
  logFailure(folder, message) {
    if (!this.#ledger || !folder) return;
    try {
      mkdirSync(this.#ledger, { recursive: true, mode: 0o700 });
      const row = { time: Date.now() / 1000, workspace: realpathSync(folder), source: "dsh", message };
      appendFileSync(join(this.#ledger, "failures.log"), jsonLine(row));
    } catch {
      // There is nowhere else to say it.
    }
  }

  close() {
    this.#bridge?.stdin?.end();
  }

  /** @param {string[]} words */
  #start(words) {
    return spawn(this.#command, words, {
      env: this.#environment,
      cwd: homedir(),
      stdio: ["pipe", "pipe", "ignore"],
      windowsHide: true,
    });
  }

  /**
   * @param {HookEvent} event
   * @returns {Promise<string>} its output
   */
  #runHook(event) {
    return new Promise((resolve, reject) => {
      const child = this.#start(["hook", "dsh", "--reply"]);
      const timer = setTimeout(() => {
        child.kill("SIGKILL");
        reject(new Error("did not answer in time"));
      }, this.#timeoutMs);
      let output = "";
      child.stdout.setEncoding("utf8").on("data", (text) => {
        output += text;
      });
      child.on("error", (/** @type {NodeJS.ErrnoException} */ error) => {
        clearTimeout(timer);
        reject(new Error(`could not be run (${error.code})`));
      });
      child.on("close", (status) => {
        clearTimeout(timer);
        if (status === 0) resolve(output);
        else reject(new Error(`failed with status ${status}`));
      });
      child.stdin?.on("error", () => {
        // It has stopped reading. Its exit status will say why.
      });
      child.stdin?.end(JSON.stringify(event));
    });
  }

  #startBridge() {
    const child = this.#start(["bridge"]);
    const startTimer = setTimeout(() => {
      child.kill("SIGKILL");
      onLost();
    }, this.#timeoutMs);
    const onLost = () => {
      clearTimeout(startTimer);
      if (this.#bridge === child) this.#failAllCallers();
    };
    child.on("error", onLost);
    child.on("exit", onLost);
    child.stdin?.on("error", onLost);
    const input = /** @type {NodeJS.ReadableStream} */ (child.stdout);
    createInterface({ input }).on("line", (line) => {
      clearTimeout(startTimer);
      this.#receive(child, line).catch(() => child.kill());
    });
    return child;
  }

  #failAllCallers() {
    this.#bridge = null;
    const message = `${this.#command} is not working, so there are no checkpoints. Run \`rewind doctor\`.`;
    for (const caller of this.#callers.values()) caller.reject(new Error(message));
  }

  /**
   * A line is either an answer, or the bridge's own request for a fork.
   * @param {ChildProcess} bridge
   * @param {string} line
   */
  async #receive(bridge, line) {
    /** @type {BridgeAnswer & { id: number, fork?: ForkPoint }} */
    const message = JSON.parse(line);
    const caller = this.#callers.get(message.id);
    if (!message.fork) {
      caller?.resolve(message);
      return;
    }
    if (!caller?.fork) throw new Error("No request is waiting for this fork.");
    let outcome;
    try {
      outcome = { forked: await caller.fork(message.fork) };
    } catch (error) {
      outcome = { forked: null, error: messageOf(error) };
    }
    bridge.stdin?.write(jsonLine({ id: message.id, ...outcome }));
  }
}

/**
 * Anything but a line of JSON, such as a wrapper's greeting, is no reply.
 * @param {string} output
 * @returns {HookReply}
 */
function replyIn(output) {
  try {
    const { note, notice } = JSON.parse(output.trim().split("\n").at(-1) ?? "");
    return { note, notice };
  } catch {
    return {};
  }
}

/** @param {object} value */
function jsonLine(value) {
  return `${JSON.stringify(value)}\n`;
}

/**
 * What `rewind install dsh` wrote beside its copy of the bundle.
 * @returns {{ program?: string, ledger?: string, timeoutSeconds?: number, notes?: boolean }}
 */
function readInstalled() {
  const path = join(BUNDLE, "installed.json");
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : {};
}

/**
 * Where the bundle is used straight from the Python package, the program is in the same environment.
 * @param {string} folder
 * @returns {string}
 */
function programAbove(folder) {
  for (const name of ["bin/rewind", "Scripts/rewind.exe"]) {
    if (existsSync(join(folder, name))) return join(folder, name);
  }
  const parent = dirname(folder);
  return parent === folder ? "rewind" : programAbove(parent);
}

/** @param {BundleConfig} config */
function environmentFor({ archiveOriginalSession, ledger }) {
  const environment = { ...process.env };
  if (archiveOriginalSession != null) environment.REWIND_ARCHIVE_ORIGINAL = String(archiveOriginalSession);
  if (ledger) {
    const dshHome = process.env.DSH_HOME ?? join(homedir(), ".dsh");
    // Through functions, because a string's "$" would be read as a pattern.
    environment.REWIND_LEDGER = ledger.replace(/^\$DSH_HOME/, () => dshHome).replace(/^~/, () => homedir());
  }
  return environment;
}
