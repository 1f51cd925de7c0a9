// Running `rewind`: a short process for each event, and one that stays for the page and the commands.
import { spawn } from "node:child_process";
import { appendFileSync, existsSync, mkdirSync, readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const BUNDLE = dirname(fileURLToPath(import.meta.url));
const ANSWER_MS = 600_000;

// Where the bundle is used straight from the Python package, the program is in the same environment.
function programAbove(folder) {
  const found = ["bin/rewind", "Scripts/rewind.exe"].map((name) => join(folder, name)).find(existsSync);
  return found ?? (dirname(folder) === folder ? "rewind" : programAbove(dirname(folder)));
}

export function createProgram(config) {
  const installed = existsSync(join(BUNDLE, "installed.json")) ? JSON.parse(readFileSync(join(BUNDLE, "installed.json"), "utf8")) : {};
  const command = config.program ?? installed.program ?? programAbove(BUNDLE);
  const dshHome = process.env.DSH_HOME ?? join(homedir(), ".dsh");
  const ledger = config.ledger?.replace(/^\$DSH_HOME/, () => dshHome).replace(/^~/, homedir);
  const [archives, timeoutMs] = [config.archiveOriginalSession, (config.timeoutSeconds ?? 12) * 1000];
  const env = { ...process.env, ...(archives != null && { REWIND_ARCHIVE_ORIGINAL: String(archives) }), ...(ledger && { REWIND_LEDGER: ledger }) };
  const start = (words, output) => spawn(command, words, { env, cwd: homedir(), stdio: ["pipe", output, "ignore"], windowsHide: true });
  const waiting = new Map();
  let bridge, count = 0;

  // `rewind status` reads this log, and a program that cannot run cannot write to it.
  function logFailure(folder, message) {
    try {
      const place = env.REWIND_LEDGER ?? installed.ledger;
      mkdirSync(place, { recursive: true, mode: 0o700 });
      appendFileSync(join(place, "failures.log"), JSON.stringify({ time: Date.now() / 1000, workspace: realpathSync(folder), source: "dsh", message }) + "\n");
    } catch {}
  }

  // Resolves to whether the program worked. It never rejects.
  const hook = (event) =>
    new Promise((done) => {
      const child = start(["hook", "dsh"], "ignore");
      const timer = setTimeout(() => (child.kill("SIGKILL"), done("did not answer in time")), timeoutMs);
      child.on("error", (error) => (clearTimeout(timer), done(`could not be run (${error.code})`)));
      child.on("exit", (status) => (clearTimeout(timer), done(status === 0 ? null : `failed with status ${status}`)));
      child.stdin.on("error", () => {}).end(JSON.stringify(event));
    })
      .catch((error) => `could not be run (${error.message})`)
      .then((problem) => (problem && logFailure(event.folder, `${command} ${problem}.`), !problem));

  function connect() {
    const child = start(["bridge"], "pipe");
    const starting = setTimeout(() => (child.kill("SIGKILL"), lost()), timeoutMs);
    const lost = () => {
      clearTimeout(starting);
      if (bridge !== child) return;
      bridge = null;
      for (const { fail } of waiting.values()) fail(new Error(`${command} is not working, so there are no checkpoints. Run \`rewind doctor\`.`));
    };
    child.on("error", lost).on("exit", lost).stdin.on("error", lost);
    createInterface({ input: child.stdout }).on("line", async (line) => {
      clearTimeout(starting);
      try {
        const message = JSON.parse(line);
        const caller = waiting.get(message.id);
        if (!message.fork) return caller?.done(message);
        const answer = await caller.fork(message.fork).then((forked) => ({ forked }), (error) => ({ forked: null, error: error.message }));
        child.stdin.write(JSON.stringify({ id: message.id, ...answer }) + "\n");
      } catch {
        child.kill();
      }
    });
    return child;
  }

  function ask(request, fork) {
    const id = ++count;
    let timer;
    return new Promise((done, fail) => {
      waiting.set(id, { done, fail, fork });
      timer = setTimeout(() => fail(new Error(`${command} did not answer.`)), ANSWER_MS);
      (bridge ??= connect()).stdin.write(JSON.stringify({ id, ...request }) + "\n");
    }).finally(() => (clearTimeout(timer), waiting.delete(id)));
  }

  return { hook, ask, logFailure, close: () => bridge?.stdin.end() };
}
