// Each text in English and in Simplified Chinese. {n} is a number or a name.
import { message } from "./messages.js";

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

  // Opening the dialog.
  rewind: ["Rewind", "回退"],
  rewindHere: ["Rewind to here", "回退到这里"],
  before: ["Rewind to before this turn", "回退到这一轮之前"],
};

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
  t.message = (english, meaning) => message(english, meaning, tag);
  return t;
}
