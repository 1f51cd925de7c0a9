// The dialog's texts, in English and in Simplified Chinese. {n} is a number or a name.
import { isChinese, reason } from "../messages.js";

/** @type {Record<string, [string, string]>} */
const TEXTS = {
  loading: ["Loading…", "加载中…"],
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
  "name-taken": ["this disk takes it for another name", "此磁盘将其视为另一个名称"],
  "file-in-use": ["open in another program", "已在其他程序中打开"],
  "not-empty": ["the folder holds other files", "文件夹中还有其他文件"],
};

/**
 * The view's translator, with the dialog's texts added.
 * @param {Translator} viewTranslator
 * @returns {Translator}
 */
export function dialogTranslator(viewTranslator) {
  const { language } = viewTranslator;
  /** @type {(key: string, value?: string | number | null) => string} */
  const t = (key, value) => {
    if (!Object.hasOwn(TEXTS, key)) return viewTranslator(reason(key, language), value);
    return TEXTS[key][isChinese(language) ? 1 : 0].replace("{n}", () => value?.toLocaleString() ?? "");
  };
  return Object.assign(t, viewTranslator);
}
