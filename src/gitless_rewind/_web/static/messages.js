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
  "made-by-tools": ["build output or a log", "构建产物或日志"],
  "not-copied-yet": ["not copied yet", "尚未复制"],
  "too-large-to-copy": ["too large to copy", "太大，没有复制"],
  "too-many-to-copy": ["among more files than the reserve follows", "文件数量超过了备存区的上限"],
  "over-budget": ["past the reserve's size limit", "超过了备存区的容量上限"],
  restless: ["rewritten all the time by another program", "被其他程序不断改写"],
  "not-followed": ["not among the reserve's files at that time", "当时不在备存区中"],
  expired: ["its copy has expired or was lost", "副本已过期或丢失"],
  blocked: ["it has a copy, but something else is in its place", "有副本，但位置已被其他内容占用"],
  "without-database": ["a database's log comes back only with it", "数据库日志只能随对应的数据库一起找回"],
  tangled: ["someone else changed the same lines in between", "期间他人改动了相同的行"],
  uncertain: ["it is uncertain whose change this is", "无法确定是谁的改动"],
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

  "folder-gone": "这个文件夹已不存在，将重新创建。",
  "other-branch": "此检查点是在 {old} 上保存的，而你现在在 {new} 上。",
  "place-gone": "本会话还在 {folder} 工作过，但它已不存在。那里的改动不会撤销。",
  "place-not-recorded": "本会话还在 {folder} 工作过，但那里没有当时的检查点。",
  "no-tools-reported":
    "第 {turn} 轮期间有文件改动，但宿主没有报告工具。如果是智能体改的，请选“所有人的改动”。",
  "earlier-work-comes-back": "此检查点之后从更早轮次中撤销的内容会回来，涉及 {paths}。",
  "earlier-copy": "以下文件的最后版本没有副本，将找回较早的版本：{paths}。",
  "deleted-earlier": "以下文件删除得更早，需单独找回：{paths}。",
  "uncovered-changed-since": "本会话改动了 {paths}，之后别人也改过。只有“覆盖这些文件”才会撤销它。",
  "uncovered-uncertain": "无法确定是谁改动了 {paths}。只有“覆盖这些文件”才会撤销它。",
  "restless-files": "其他程序在不断改写以下文件，因此保持原样：{paths}。",
  "name-to-restore": "被忽略和较大的文件保持原样：{paths}。如需找回，请运行 rewind restore 检查点 -- 路径。",
  "reserve-has-gap": "备存区有一部分已丢失，被忽略的文件和 git 可能还有未列出的改动。",
  "reserve-not-read": "被忽略和较大的文件不会恢复。请运行 rewind fsck --repair。（{cause}）",
  "reserve-left-out": "被忽略和较大的文件未包含在内。请运行 rewind fsck --repair。（{cause}）",
  "rolled-back": "一次被中断的恢复已回滚。检查点 {checkpoint} 保存着回滚前的文件。",
  "restore-not-flushed": "恢复已完成，但未能写入磁盘：{cause}。",

  // A plan's offers and hunks.
  "offer-background": "这些改动发生在本会话的后台命令运行期间，也可能是你自己的工作。",
  "offer-outside": "本会话还改动了项目之外的文件。",
  "offer-git": "本会话在 git 中的操作：{what}。",
  "hunk-mode": "权限从 {old} 改为 {new}",
  "hunk-whole-file": "整个文件，没有可显示的行",
  "hunk-folder": "文件夹",

  // What a plan says of git.
  "git-reversed": "同时撤销本会话在 git 中的操作：{what}。",
  "repositories-not-read": "本会话在 git 中的操作不会撤销。请运行 rewind fsck --repair。（{cause}）",
  "git-moved-on": "{path} 在本会话之后又有变动。",
  "git-uncertain": "无法确定 {path} 是否由本会话改动。",
  "git-checked-out": "{path} 目前已被检出。",
  "git-branch-unavailable": "{path} 应回到 {branch}，但它已不存在，或在另一个工作树中被检出。",
  "git-index-changed": "以下文件之后在 {path} 中的暂存状态变了：{paths}。",
  "git-used-since": "{path} 将被删除，而别人可能在其中工作过。",
  "git-at-work": "git 正在改动 {path}。请等它结束后重试。",
  "git-unreadable": "无法读取 {path}：{cause}。",
  "git-record-damaged": "{path} 的索引记录已损坏。请运行 rewind fsck --repair。",
  "git-other-format": "{path} 已被另一种 id 格式的仓库替换，它会保留。",
  "git-gone": "{path} 之后已被删除。",
  "git-outside": "{path} 在工作区之外，恢复不会在那里创建或删除仓库。",
  "git-no-copy": "{path} 的提交没有副本。",
  "git-partly-copied": "{path} 没有完整的副本。如需从远程获取，请运行：{command}",
  "git-large-files-lost": "{path} 没有副本。请从远程获取。",
  "git-object-lost": "{path} 需要 {object}，但 git 已清理它，且没有副本。",
  "git-too-large": "{path} 处的 git 文件太大，没有记录。",
  "git-name-taken": "{ref} 存在时，{path} 无法恢复。",
  "git-run-command": "{path} 在 reftable 中，只有 git 能写入。请运行：{command}",
  "git-not-writable": "{path} 与 reftable 中的引用相关，只有 git 能写入。请查看 git status。",
  "git-worktree-stays": "{path} 的新工作树不在本工作区内，会保留。如需删除，请运行：{command}",
  "git-pushed": "{branch} 将失去远程已有的 {count} 个提交。远程及其跟踪引用保持不变。",
  "git-purged-missing": "恢复的历史中不含已清除的文件。",
  "git-other-branch": "本会话是在 {old} 上工作的，而你现在在 {new} 上。",
  "git-behind-link": "{path} 位于链接之后，因此没有做任何改动。",
  "git-locked": "git 正占用 {path}，因此没有做任何改动。",

  // Why a conversation could not be forked.
  "fork-only-in-dsh": "dsh 的对话只能在 dsh 中分叉，因此没有做任何改动。",
  "dsh-fork-failed": "dsh 无法分叉对话：{cause}。文件已复原。",
  "fork-exists": "会话 {session} 已存在，无法用作分叉。文件已复原。",
  "fork-transcript-unknown": "无法分叉对话：rewind 不认识 {path} 的格式。文件没有改动。",
  "fork-transcript-not-recorded": "无法分叉对话：没有记下 {host} 的对话记录。文件没有改动。",
  "fork-turn-not-in-transcript": "无法分叉对话：这一轮不在 {host} 的对话记录 {path} 中。文件没有改动。",
  "fork-turn-not-in-session": "无法分叉对话：这一轮不在宿主的会话中。文件没有改动。",
  "fork-refused": "无法分叉对话。{host} 的回答是：{answer}。文件没有改动。",
  "fork-after-turn-unsupported": "此宿主只能在一轮之前分叉，请改选下一轮。文件没有改动。",
  "fork-program-missing": "无法分叉对话：PATH 中没有 {program}。文件没有改动。",
  "fork-answer-unexpected": "无法分叉对话：{program} 的回答不符合预期（{error}）。文件没有改动。",
  "fork-no-new-session": "无法分叉对话：宿主没有给出新会话。文件没有改动。",
  "fork-server-not-started": "无法分叉对话：宿主的服务没有启动。文件没有改动。",
  "not-a-fork-point": "对话只能在两轮之间分叉，{checkpoint} 不是这样的检查点。",

  // Why the timeline, a diff or a history cannot be shown.
  "not-signed-in": "尚未登录。请打开 rewind ui 输出的带令牌的地址。",
  "no-checkpoints": "这个工作区还没有检查点。",
  "no-such-checkpoint": "没有检查点 {checkpoint}，它可能已被清理。",
  "bad-address": "没有检查点“{address}”。",
  "ambiguous-checkpoint": "有多个检查点以 {prefix} 开头。请给出更完整的 id。",
  "no-such-session": "这个工作区没有会话 {session}。",
  "no-such-step": "这一轮没有步骤 {step}。",
  "no-such-folder": "没有文件夹 {path}。",
  "not-a-turn-or-restore": "{checkpoint} 既不是一轮的开始，也不是一次回退。",
  "not-in-project": "{folder} 不是本项目的工作区。请在那里运行 rewind ui。",
  "file-does-not-differ": "{path} 在这里没有差异。",
  "changed-while-read": "{path} 在读取时被改动。请重试。",
  "path-never-seen": "历史和工作区中都没有 {path}。请输入完整的路径。",

  // Errors.
  "no-such-hunk": "预览之后，有一项勾选的改动变了，因此没有执行。请重新确认。",
  "unchosen-path-needed": "{path} 没有勾选，却也必须改动，因此没有执行。请重新确认。",
  "never-arrived": "请求没有到达服务器，因此没有做任何改动。请重试。",
  "already-taken-back": "这次回退已经撤销过了。",
  "not-made-by-rewind": "会话 {session} 不是由回退产生的。",
  "changed-just-now": "{path} 刚刚被改动，因此没有恢复任何文件。请重试。",
  "held-file-changed": "有一个文件在恢复期间被写入。请重试。",
  "not-read-back": "{path} 写入后读回的内容不一致。请检查磁盘。",
  "copy-damaged": "{path} 的副本缺失或已损坏，因此没有做任何改动。请运行 rewind fsck --repair。",
  "reserve-not-written": "无法写入备存区，因此没有做任何改动。",
  "outside-moved": "{path} 现在指向别处，因此没有恢复任何文件。",
  "unsafe-path": "{path} 会通向工作区之外，或 git、rewind 自身的数据。",
  "no-such-path": "检查点和工作区中都没有 {path}。",
  "not-deleted": "{path} 还在，其中没有内容被删除。",
  "no-deletion-recorded": "没有 {path} 被删除的记录。",
  "cannot-undelete": "无法找回 {path}（{reason}）。",
  "not-a-turn": "{checkpoint} 是手动快照，不是一轮。",
  "after-fork-point": "这个检查点属于会话 {owner}，是在 {session} 分叉之后保存的。",
  "other-sessions-checkpoint": "这个检查点属于会话 {owner}，不属于 {session} 或它的祖先。",
  "several-sessions-active": "最近一小时有多个会话在活动：{names}。请先选择一个会话。",
  "checkpoint-lost": "检查点 {checkpoint} 已从存储中丢失。",
  "store-locked": "另一个 rewind 进程正占用存储。请稍后重试。",
  "disk-full": "磁盘空间不足（{cause}）。请腾出空间后重试。",
  "not-writable": "无法写入 {path}（{cause}）。",
  "unexpected-error": "意外错误：{cause}",
  conflicts: "有 {count} 处冲突，因此没有做任何改动。",
  "stale-plan": "预览之后文件又变了，因此没有执行。请重新确认。",
  "changed-during-restore": "{path} 在恢复期间被改动，因此没有恢复任何文件。请重试。",
  "turn-running": "会话 {session} 正在运行。请等它结束或先停止它。",
  "session-busy": "本会话或它的子智能体正在运行。请等它结束或先停止它。",
  "checkpoint-pruned": "检查点 {checkpoint}（第 {turn} 轮）已被清理。请选择较晚的检查点。",
  "not-recorded": "这条消息早于开始记录的时间，没有检查点。{hint}",
};

/**
 * In place of the server's English, where that speaks of flags that the page has buttons for.
 * @type {Record<string, string>}
 */
const ENGLISH_MESSAGES = {
  "stale-plan": "The plan is no longer the one that was shown, so nothing was changed. Check it again.",
  "no-such-hunk": "A change is no longer the one that was shown, so nothing was changed. Check it again.",
  "unchosen-path-needed": "{path} would have to change too, so nothing was changed. Check the plan again.",
  "uncovered-changed-since": "Someone else has changed {paths} since. Only overwriting takes that back.",
  "uncovered-uncertain": "It is uncertain who changed {paths}. Only overwriting takes that back.",
  "no-tools-reported":
    "Files changed during turn {turn}, but its host reported no tool. " +
    "If the agent changed them, rewind everyone's changes.",
  "several-sessions-active": "Several sessions were active in the last hour: {names}. Choose one first.",
  "hunk-whole-file": "the whole file, which has no lines to show",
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
  return fromTable(isChinese(language) ? CHINESE_MESSAGES : ENGLISH_MESSAGES, meaning ?? {}) ?? english;
}

/**
 * @param {unknown} error
 * @param {string} language
 */
export function explain(error, language) {
  const isNetworkError = error instanceof TypeError && /fetch|network|load failed/i.test(error.message);
  if (isNetworkError) return isChinese(language) ? "服务器没有响应。" : "The server does not answer.";
  if (!(error instanceof ApiError)) return error instanceof Error ? error.message : String(error);
  /** @type {Params} */
  const params = { hint: error.hint, ...error.params };
  if (typeof params.reason === "string") params.reason = reason(params.reason, language);
  return message(error.message, { code: error.code, params }, language);
}

/**
 * Null if the code is unknown, or a parameter is missing.
 * @param {Record<string, string>} table
 * @param {Coded} meaning
 */
function fromTable(table, { code = "", params = {} }) {
  if (!Object.hasOwn(table, code)) return null;
  const template = table[code];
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
