// Each text in English and in Simplified Chinese. {n} is a number or a name.
import { message } from "./messages.js";

/** @type {Record<string, [string, string]>} */
const TEXTS = {
  // The header.
  session: ["Session", "会话"],
  allSessions: ["All sessions", "所有会话"],
  search: ["Search prompts and paths", "搜索提示词或路径"],
  deletedFiles: ["Deleted files", "已删除的文件"],
  theme: ["Switch between light and dark", "切换浅色或深色"],
  otherLanguage: ["中文", "English"],
  offline: ["The server does not answer.", "服务器没有响应。"],

  // The timeline.
  timeline: ["Timeline", "时间线"],
  older: ["Show older", "显示更早的记录"],
  loading: ["Loading…", "加载中…"],
  empty: ["Nothing is recorded here yet. Start with one of these:", "这里还没有记录。可以从以下命令开始："],
  startHost: ["records each turn of your agent", "记录智能体的每一轮"],
  startRun: ["records one command", "记录一条命令"],
  startSnap: ["takes a snapshot now", "立即保存一个快照"],
  noMatch: ["Nothing matches.", "没有匹配的记录。"],
  searchAll: ["Search the other sessions too", "同时搜索其他会话"],
  turn: ["Turn {n}", "第 {n} 轮"],
  noLabel: ["(no label)", "（无标题）"],
  manual: ["snapshot", "手动快照"],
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
  someUncertain: ["{n} uncertain", "{n} 个不确定"],
  someByOthers: ["{n} by others", "他人改动 {n} 个"],

  // What a restore did.
  didRewind: ["Rewound", "已回退"],
  didRewindTurn: ["Rewound to before turn {n}", "回退到第 {n} 轮之前"],
  didRewindTo: ["Rewound to {n}", "回退到{n}"],
  didReverse: ["Reversed earlier changes", "撤销了之前的改动"],
  didReverseTurn: ["Reversed changes of turn {n}", "撤销了第 {n} 轮的改动"],
  didUndoRewind: ["Undid a rewind", "撤销了一次回退"],
  didUndelete: ["Brought back deleted files", "找回了已删除的文件"],
  rescueOnly: ["Files saved before a rewind", "回退前保存的文件"],

  // A checkpoint as a point in time.
  "at-turn": ["the start of turn {n}", "第 {n} 轮开始时"],
  "at-step": ["a step of turn {n}", "第 {n} 轮的一个步骤"],
  "at-end": ["the end of turn {n}", "第 {n} 轮结束时"],
  "at-manual": ["the snapshot “{n}”", "快照“{n}”"],
  "at-rescue": ["just before the rewind of {n}", "{n} 的回退之前"],
  workspace: ["the workspace now", "当前工作区"],

  // Above a diff.
  changes: ["Changes", "改动"],
  pick: ["Choose a turn to see what it changed.", "选择一轮，查看它的改动。"],
  keys: [
    "j and k move, Enter opens, f goes to the files, t to the turns, / searches.",
    "j 和 k 移动，Enter 打开，f 转到文件，t 回到时间线，/ 搜索。",
  ],
  cannotCompare: ["This cannot be shown", "无法显示"],
  wholePrompt: ["The whole prompt", "完整的提示词"],
  reverseTurn: ["Reverse this turn", "撤销这一轮"],
  before: ["Rewind to before this turn", "回退到这一轮之前"],
  beforeStep: ["Rewind to before this step", "回退到这一步之前"],
  rewindHere: ["Rewind to here", "回退到这里"],
  undoRewind: ["Undo this rewind", "撤销这次回退"],
  compareFrom: ["Compare from here", "从这里开始比较"],
  compareUpTo: ["Compare up to here", "比较到这里"],
  toWorkspace: ["Compare with the workspace", "与工作区比较"],
  chooseEnd: [
    "To end somewhere else, open that turn and choose “Compare up to here”.",
    "如需比较到别处，请打开那一轮并选择“比较到这里”。",
  ],
  from: ["From {n}", "从{n}"],
  to: ["to {n}", "到{n}"],
  everyones: ["Everyone's changes", "所有人的改动"],
  alsoWorkedIn: ["It also worked in", "它还改动了"],
  steps: ["Steps ({n})", "步骤（{n}）"],
  step: ["step", "步骤"],
  wholeTurn: ["Show the whole turn", "显示整轮"],

  // A diff's files.
  noFileChanged: ["No file changed.", "没有文件改动。"],
  noOwnChanges: [
    "No change is known to be this turn's. What changed while it ran is listed apart.",
    "没有确定属于这一轮的改动。它运行期间的其他改动已单独列出。",
  ],
  notShown: ["Changed, not shown", "已改动，未显示"],
  uncertain: ["Uncertain whose", "无法确定归属"],
  meanwhile: ["Changed by others meanwhile", "期间由他人改动"],
  whoseOthers: ["This is not this turn's work. It was changed by {n}.", "这不是这一轮的改动。改动者：{n}。"],
  whoseUncertain: [
    "It is uncertain which of these lines are this turn's. At work were: {n}.",
    "无法确定其中哪些行属于这一轮。当时在工作的有：{n}。",
  ],
  sessionNamed: ["the session “{n}”", "会话“{n}”"],
  byUser: ["you or another program", "你或其他程序"],
  byRestore: ["a rewind", "一次回退"],
  byBackground: ["you or a command in the background", "你或后台命令"],
  separator: ["; ", "、"],
  whyNotShown: ["Its lines cannot be shown: {n}.", "无法显示它的内容：{n}。"],
  inReserve: [
    "This file is kept apart from the others, since it is ignored or large. It may hold secrets.",
    "这个文件被忽略或较大，因此单独保存。它可能包含机密。",
  ],
  reveal: ["Show its contents", "显示内容"],
  noCopy: ["There is no copy to compare.", "没有可供比较的副本。"],
  more: ["Show more ({n} left)", "显示更多（还有 {n} 项）"],

  // One file.
  reverseFile: ["Reverse this file", "撤销此文件"],
  reverseHunk: ["Reverse this hunk", "撤销此处"],
  history: ["History", "历史"],
  layout: ["Layout", "布局"],
  unified: ["Unified", "合并"],
  split: ["Side by side", "并排"],
  added: ["added", "新增"],
  deleted: ["deleted", "删除"],
  modified: ["modified", "修改"],
  renamed: ["renamed", "重命名"],
  retyped: ["changed type", "类型改变"],
  binary: ["Binary, or too large for lines", "二进制或过大"],
  link: ["Symbolic link", "符号链接"],
  mode: ["Mode {n}", "权限 {n}"],
  renamedFrom: ["Renamed from {n}", "原名 {n}"],
  old: ["Before", "之前"],
  new: ["After", "之后"],
  bytes: ["{n} bytes", "{n} 字节"],
  badImage: ["The browser cannot show this image.", "浏览器无法显示这张图片。"],
  noNewline: ["no newline at end", "末尾无换行"],
  fromLine: ["From line {n}", "从第 {n} 行起"],
  cut: ["This diff is cut. Show the next part", "差异已截断。显示下一部分"],
  longLines: ["Very long lines are cut. For all of it, run: {n}", "过长的行已截断。完整内容请运行：{n}"],

  // A file's history, and deleted files.
  historyOf: ["History of {n}", "{n} 的历史"],
  neverChanged: ["It has not changed since recording began.", "开始记录以来它没有改动过。"],
  nothingDeleted: ["No deleted file is recorded.", "没有已删除文件的记录。"],
  notRecordedYet: ["since the last checkpoint", "最近的检查点之后"],
  "log-create": ["added", "新增"],
  "log-modify": ["modified", "修改"],
  "log-mode": ["mode", "权限"],
  "log-delete": ["deleted", "删除"],
  "log-left-out": ["left out", "不再记录"],
  "log-taken-in": ["taken in", "开始记录"],
  "origin-no-agent": ["You, or another program", "你或其他程序"],
  "origin-uncertain": ["Uncertain whose", "无法确定归属"],
  "origin-restore": ["A rewind", "一次回退"],
  bringBack: ["Bring back", "找回"],
  bringAll: ["Bring back all {n}", "找回全部 {n} 个"],
  hasNoCopy: ["no copy: {n}", "没有副本：{n}"],
};

/** @type {Intl.DateTimeFormatOptions} */
const TIME_OF_DAY = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
/** @type {Intl.DateTimeFormatOptions} */
const DAY_AND_TIME = { month: "short", day: "numeric", ...TIME_OF_DAY };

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
  t.time = (iso) => {
    const time = new Date(iso);
    const isToday = time.toDateString() === new Date().toDateString();
    return time.toLocaleString(tag, isToday ? TIME_OF_DAY : DAY_AND_TIME);
  };
  t.bytes = (count) => t("bytes", count);
  t.files = (count) => {
    if (count === 0) return t("noChanges");
    return t(count === 1 ? "oneFile" : "files", count);
  };
  t.message = (english, meaning) => message(english, meaning, tag);
  return t;
}
