// Each text in English and in Simplified Chinese. {n} is a number or a name.
/** @type {Record<string, [string, string]>} */
const TEXTS = {
  // The timeline.
  scope: ["Show", "范围"],
  session: ["This session", "当前会话"],
  project: ["This project", "整个项目"],
  branch: ["Branch", "分支"],
  search: ["Search prompts and paths", "搜索提示词或路径"],
  theme: ["Switch between light and dark", "切换浅色或深色"],
  otherLanguage: ["中文", "English"],
  timeline: ["Timeline", "时间线"],
  older: ["Show older", "显示更早的记录"],
  loading: ["Loading…", "加载中…"],
  empty: [
    "No checkpoints yet. They appear here as an agent works.",
    "还没有检查点。智能体工作时，它们会出现在这里。",
  ],
  noMatch: ["Nothing matches.", "没有匹配的记录。"],
  offline: ["The server does not answer.", "服务器没有响应。"],
  turn: ["Turn {n}", "第 {n} 轮"],
  noLabel: ["(no label)", "（无标题）"],
  steps: ["Steps", "步骤"],
  manual: ["snapshot", "手动快照"],
  rescue: ["rescue", "恢复前备份"],
  step: ["step", "步骤"],
  end: ["end", "结束"],
  partial: ["partial", "不完整"],
  missed: ["missed", "未能记录"],
  pruned: ["pruned", "已清理"],
  damaged: ["damaged", "已损坏"],
  archived: ["archived", "已归档"],
  side: ["side branch", "旁支"],
  open: ["not ended", "未结束"],
  fork: ["Forked from {n}", "分叉自 {n}"],
  "root-missing": ["Root missing: {n} is not recorded", "根缺失：没有 {n} 的记录"],
  files: ["{n} files", "{n} 个文件"],
  oneFile: ["1 file", "1 个文件"],
  noChanges: ["no changes", "没有改动"],

  // Comparing.
  from: ["From", "起点"],
  to: ["To", "终点"],
  workspace: ["the workspace now", "当前工作区"],
  setFrom: ["Compare from here", "从这里开始比较"],
  setTo: ["Compare up to here", "比较到这里"],
  toWorkspace: ["Compare with the workspace", "与工作区比较"],
  changes: ["Changes", "改动"],
  pick: [
    "Choose a turn to see what it changed, or any two checkpoints with From and To.",
    "选择一轮查看它的改动，或用“起点”和“终点”比较任意两个检查点。",
  ],
  layout: ["Layout", "布局"],
  unified: ["Unified", "合并"],
  split: ["Side by side", "并排"],
  added: ["added", "新增"],
  deleted: ["deleted", "删除"],
  modified: ["modified", "修改"],
  renamed: ["renamed", "重命名"],
  retyped: ["changed type", "类型改变"],
  binary: ["Binary file, or too large to show", "二进制文件，或太大而无法显示"],
  link: ["Symbolic link", "符号链接"],
  mode: ["Mode {n}", "权限 {n}"],
  renamedFrom: ["Renamed from {n}", "原名 {n}"],
  noNewline: ["no newline at end", "末尾无换行"],
  fromLine: ["From line {n}", "从第 {n} 行起"],
  cut: ["This diff is cut. Show the next part", "差异已截断。显示下一部分"],
  longLines: ["Very long lines are cut. For all of it, run: {n}", "过长的行已截断。完整内容请运行：{n}"],
  notCompared: ["{n} covered on one side only, so not compared", "{n} 个文件只有一侧有记录，未比较"],
  more: ["Show more ({n} left)", "显示更多（还有 {n} 项）"],

  // The dialog.
  rewind: ["Rewind", "回退"],
  rewindHere: ["Rewind to here", "回退到这里"],
  before: ["Rewind to before this turn", "回退到这一轮之前"],
  reverse: ["Reverse", "撤销范围"],
  own: ["This session's changes", "仅本会话的改动"],
  all: ["Everyone's changes", "所有人的改动"],
  ofSession: ["This rewinds the session “{n}”.", "将回退会话“{n}”。"],
  willFork: [
    "The chat goes on in a new session that ends before this message. " +
      "To bring the files back, run “rewind redo” in a terminal.",
    "对话将在一个截止到这条消息之前的新会话中继续。在终端运行“rewind redo”可找回文件。",
  ],
  alsoFork: ["Also fork the conversation from here", "同时从这里分叉对话"],
  willChange: ["What changes", "将要改动"],
  nothing: ["No file differs.", "没有文件需要改动。"],
  chooseAll: ["All files", "全部文件"],
  chooseSome: ["Choose at least one file.", "请至少选择一个文件。"],
  "do-create": ["bring back", "找回"],
  "do-delete": ["delete", "删除"],
  "do-modify": ["revert", "还原"],
  "do-merge": ["merge", "合并"],
  "do-mode": ["mode", "权限"],
  conflicts: ["Conflicts", "冲突"],
  stop: ["Stop", "停止"],
  skip_conflicts: ["Leave these alone", "跳过这些文件"],
  force: ["Overwrite these", "覆盖这些文件"],
  by: ["changed by {n}", "改动者：{n}"],
  byHand: ["changed outside any agent's turn", "在智能体轮次之外被改动"],
  kept: ["Kept, because they were not covered", "未纳入检查点，因此保留"],
  unrestorable: ["Gone, and there is no copy", "已删除，且没有副本"],
  lines: ["lines {n}", "第 {n} 行"],
  forceTakes: ["overwriting also takes lines {n}", "覆盖还会抹去其他行（{n}）"],
  left: ["Left as they are, because others changed them", "由他人改动，因此保持原样"],
  incomplete: ["Some of this session's work will stay.", "本会话的部分改动将不会被撤销。"],
  "also-background": [
    "Also reverse what changed while a command ran in the background",
    "同时撤销后台命令运行期间的改动",
  ],
  "also-outside": ["Also reverse its work outside this project", "同时撤销项目之外的改动"],
  "also-git": ["Also put the git repository back", "同时恢复 git 仓库"],
  partlyDone: ["Partly done", "部分完成"],
  cancel: ["Cancel", "取消"],
  close: ["Close", "关闭"],
  redo: ["Redo", "重做"],
  redoTitle: ["Reverse the rewind", "撤销这次回退"],
  done: ["Rewound", "已回退"],
  redone: ["Redone", "已重做"],
  changed: ["Paths changed: {n}.", "已改动 {n} 个路径。"],
  saved: ["Checkpoint {n} holds the files as they were.", "回退前的文件保存在检查点 {n}。"],
  prompt: ["The prompt, to edit and send again", "交还的提示词，可修改后重新发送"],
  openFork: ["Open the fork with", "打开分叉的命令"],

  // Why a path is in conflict.
  overlap: ["the same lines", "相同的行"],
  "why-binary": ["binary", "二进制文件"],
  "why-deleted": ["deleted since", "之后被删除"],
  replaced: ["replaced since", "之后被替换"],
  uncertain: ["uncertain whose change it is", "无法确定是谁的改动"],
  "in-the-way": ["a file is in the way", "被文件占用"],
  "not-empty": ["the folder holds other files", "文件夹中还有其他文件"],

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
/** @type {Intl.DateTimeFormatOptions} */
const TIME_FORMAT = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" };

/**
 * @param {string} language a language tag
 * @returns {Translator}
 */
export function translator(language) {
  const isChinese = language.toLowerCase().startsWith("zh");
  const tag = isChinese ? "zh-CN" : "en";

  /** @type {Translator} */
  const t = (key, value) => {
    if (!Object.hasOwn(TEXTS, key)) return key;
    const [english, chinese] = TEXTS[key];
    const text = isChinese ? chinese : english;
    // Through a function, because a string's "$" would be read as a pattern.
    return text.replace("{n}", () => value?.toLocaleString() ?? "");
  };
  t.language = /** @type {Translator["language"]} */ (tag);
  t.time = (iso) => new Date(iso).toLocaleString(tag, TIME_FORMAT);
  t.files = (count) => {
    if (count === 0) return t("noChanges");
    return t(count === 1 ? "oneFile" : "files", count);
  };
  t.message = (english, meaning = {}) => {
    if (!isChinese) return english;
    return chineseMessage(meaning) ?? english;
  };
  return t;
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
