// What the server says, in the reader's language: its reasons, warnings and errors, by their codes.
import { ApiError } from "./api.js";

/** @type {Record<string, [string, string]>} */
const REASONS = {
  // Why a path is not in a checkpoint.
  git: ["git's own data", "git 自身的数据"],
  ledger: ["rewind's ledger", "rewind 的存储"],
  ignored: ["ignored by git's rules", "被 git 规则忽略"],
  rewindignore: ["ignored by .rewindignore", "被 .rewindignore 忽略"],
  dependencies: ["installed packages", "已安装的依赖"],
  cache: ["a cache", "缓存"],
  purged: ["purged", "已清除"],
  worktree: ["a linked git worktree", "关联的 git 工作树"],
  "no-space": ["too large for the space left", "剩余空间不足"],
  "too-large": ["too large", "文件过大"],
  unreadable: ["unreadable", "无法读取"],
  changing: ["changing while read", "读取时仍在变化"],
  special: ["a socket, pipe or device", "套接字、管道或设备"],
  "unfit-name": ["a name that Windows does not allow", "Windows 不允许的名称"],
  "no-links": ["a symbolic link, which needs Developer Mode", "符号链接，需要开发者模式"],
  "forbidden-name": ["a name that git forbids", "git 禁止的名称"],
  outside: ["written outside every workspace", "写在所有工作区之外"],
  lost: ["lost from the store", "已从存储中丢失"],
};

/**
 * The server's sentences are English. These are the ones that an ordinary rewind can meet, by their codes.
 * {name} is one of the sentence's parameters. An error's text replaces its hint too, unless it has {hint}.
 * @type {Record<string, string>}
 */
const CHINESE_MESSAGES = {
  // A plan's warnings.
  "restore-unfinished": "之前的一次恢复尚未完成。它被回滚后，此计划会有所不同。",
  "head-moved": "此检查点之后 git HEAD 已移动。.git 永远不会被恢复。",
  "late-checkpoint": "此检查点保存得较晚，之前可能已有工具运行过。无法确定那段时间的改动。",
  "turn-not-recorded": "会话 {session} 的第 {turn} 轮没有完整记录（{cause}）。无法确定这期间的改动。",
  "tool-running": "本会话的某个工具可能仍在运行。",
  "other-session-running": "会话 {session} 正在此文件夹中运行。",
  "other-session-unreported": "在它结束之前，它在本会话期间的改动可能被算作本会话的。",
  "partial-checkpoint": "此检查点不完整：有些文件未能保存。",
  "ignored-files-changed":
    "以下文件已改动，但被忽略，因此不会恢复：{paths}。如需纳入，请在 .rewindignore 中写入 !文件名。",
  "skipped-files-changed": "以下文件已改动，但从未保存，因此不会恢复：{paths}。",
  "folder-replaced": "此检查点之后，这个文件夹已被替换，可能是另一个项目。请核对计划。",
  "no-longer-ignored": "以下文件会保留，且不再被忽略，请勿误提交：{paths}。",
  "packages-not-restored": "{paths} 会被还原，但已安装的依赖不会。请重新安装。",
  "rename-only-in-rescue": "如果消失的文件只是被改名为这里要删除的文件，它将只保存在恢复前备份中。",
  "snapshot-failed": "有一次快照失败：{cause}",

  // Errors.
  conflicts: "有 {count} 处冲突，因此没有做任何改动。",
  "stale-plan": "预览之后文件又变了，因此没有执行。请重新确认。",
  "changed-during-restore": "{path} 在恢复期间被改动，因此没有恢复任何文件。请重试。",
  "turn-running": "会话 {session} 正在运行。请等它结束或先停止它。",
  "session-busy": "本会话或它的子智能体正在运行。请等它结束或先停止它。",
  "checkpoint-pruned": "检查点 {checkpoint}（第 {turn} 轮）已被清理。请选择较晚的检查点。",
  "not-recorded": "这条消息早于开始记录的时间，没有检查点。{hint}",
};

const PLACEHOLDER = /\{(\w+)\}/g;
const MOST_LISTED = 5;

/** @param {string} language a language tag */
export function isChinese(language) {
  return language.toLowerCase().startsWith("zh");
}

/**
 * Why a path is not in a checkpoint.
 * @param {string} code
 * @param {string} language
 */
export function reason(code, language) {
  return Object.hasOwn(REASONS, code) ? REASONS[code][isChinese(language) ? 1 : 0] : code;
}

/**
 * A sentence from the server. It stays English unless its code is known.
 * @param {string} english
 * @param {Coded | undefined} meaning
 * @param {string} language
 */
export function message(english, meaning, language) {
  return isChinese(language) ? (chineseMessage(meaning ?? {}) ?? english) : english;
}

/**
 * @param {unknown} error
 * @param {string} language
 */
export function explain(error, language) {
  if (!(error instanceof ApiError)) return error instanceof Error ? error.message : String(error);
  const params = { hint: error.hint, ...error.params };
  return message(error.message, { code: error.code, params }, language);
}

/**
 * Null if the code is unknown, or a parameter is missing.
 * @param {Coded} meaning
 */
function chineseMessage({ code = "", params = {} }) {
  if (!Object.hasOwn(CHINESE_MESSAGES, code)) return null;
  const template = CHINESE_MESSAGES[code];
  for (const [, name] of template.matchAll(PLACEHOLDER)) {
    if (params[name] == null) return null;
  }
  return template.replace(PLACEHOLDER, (_, name) => showParameter(params[name]));
}

/** @param {unknown} value */
function showParameter(value) {
  if (!Array.isArray(value)) return String(value);
  const shown = value.slice(0, MOST_LISTED);
  if (value.length > MOST_LISTED) shown.push("…");
  return shown.join(", ");
}
