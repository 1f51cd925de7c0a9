// The dialog's texts, in English and in Simplified Chinese. {n} is the one value that a text is given.
import { isChinese } from "../messages.js";

/** @type {Record<string, [string, string]>} */
const TEXTS = {
  separator: ["; ", "；"],
  betweenSentences: [" ", ""],
  loading: ["Loading…", "加载中…"],
  more: ["Show more ({n} left)", "显示更多（还有 {n} 项）"],
  retry: ["Try again", "重试"],
  cancel: ["Cancel", "取消"],
  close: ["Close", "关闭"],

  // Each kind of restore: its title, what it does, its button and its result.
  "title-before": ["Rewind to before this turn", "回退到这一轮之前"],
  "title-here": ["Rewind to here", "回退到这里"],
  "title-revert": ["Reverse this turn", "撤销这一轮"],
  "title-file": ["Reverse this turn in one file", "撤销这一轮对一个文件的改动"],
  "title-hunk": ["Reverse one hunk", "撤销一处改动"],
  "title-undelete": ["Bring back deleted files", "找回已删除的文件"],
  "title-takeBack": ["Undo this rewind", "撤销这次回退"],
  "title-chat": ["Fork the chat alone", "仅分叉对话"],
  "about-session": ["The session's changes from here on are reversed.", "本会话从这里起的改动将被撤销。"],
  "about-everyone": [
    "Everyone's changes from here on are reversed, yours too.",
    "从这里起所有人的改动都将被撤销，包括你自己的。",
  ],
  "about-revert": ["Later turns and other people's changes stay.", "之后的轮次和他人的改动会保留。"],
  "about-undelete": ["Nothing is overwritten.", "不会覆盖任何文件。"],
  "about-takeBack": [
    "This takes back what the rewind of {n} did. Later work stays.",
    "只撤销 {n} 那次回退所做的改动，之后的工作会保留。",
  ],
  "about-chat": ["The files stay as they are.", "文件保持不变。"],
  "apply-rewind": ["Rewind", "回退"],
  "apply-revert": ["Reverse", "撤销"],
  "apply-undelete": ["Bring back", "找回"],
  "apply-takeBack": ["Undo this rewind", "撤销这次回退"],
  "apply-chat": ["Fork the chat", "分叉对话"],
  "done-rewind": ["Rewound", "已回退"],
  "done-revert": ["Reversed", "已撤销"],
  "done-undelete": ["Brought back", "已找回"],
  "done-takeBack": ["The rewind is undone", "已撤销这次回退"],
  "done-chat": ["The chat is forked", "对话已分叉"],
  "done-revived": ["The conversation is reopened", "会话已重新打开"],
  "done-chosen": ["The ticked changes are made", "已执行勾选的改动"],
  partlyDone: ["Partly done", "部分完成"],

  // The choices.
  extent: ["How far", "回退范围"],
  withLater: ["With later turns", "连同之后的轮次"],
  theFiles: ["The files", "文件"],
  onlyTurn: ["Only this turn", "仅这一轮"],
  onlyChat: ["Only the chat", "仅对话"],
  whose: ["Whose changes", "谁的改动"],
  own: ["This session's changes", "仅本会话的改动"],
  all: ["Everyone's changes", "所有人的改动"],
  alsoFork: ["Also fork the conversation from here", "同时从这里分叉对话"],
  "also-background": [
    "Also reverse what changed while a command ran in the background",
    "同时撤销后台命令运行期间的改动",
  ],
  "also-outside": ["Also reverse its work outside this project", "同时撤销项目之外的改动"],
  "also-git": ["Also put the git repository back", "同时恢复 git 仓库"],

  // What will happen.
  oneLaterTurn: ["1 later turn goes too.", "之后的 1 轮也会一并撤销。"],
  laterTurns: ["{n} later turns go too.", "之后的 {n} 轮也会一并撤销。"],
  ofSession: ["This rewinds the session “{n}”.", "将回退会话“{n}”。"],
  willFork: [
    "The chat goes on in a new session that ends before this message.",
    "对话将在一个截止到这条消息之前的新会话中继续。",
  ],
  willForkAndArchive: [
    "The chat goes on in a new session that ends before this message, and the original is archived.",
    "对话将在一个截止到这条消息之前的新会话中继续，原会话将被归档。",
  ],
  willRevive: ["The conversation “{n}” is reopened.", "会话“{n}”将重新打开。"],
  willArchive: ["“{n}” is archived.", "“{n}”将被归档。"],
  incomplete: ["With these choices, some of the work stays.", "按当前的选择，有些改动不会被撤销。"],
  planChanged: [
    "The plan changed while you were choosing. New or different, and so listed first and not ticked: {n}.",
    "计划在你选择期间变了。有 {n} 项是新出现或有变化的，已列在最前，且未勾选。",
  ],
  hunkNotFound: [
    "Some or all of that hunk is no longer in the file as the turn left it. Check what is ticked.",
    "这处改动的部分或全部内容已不是这一轮留下的样子。请核对勾选的内容。",
  ],

  // The changes.
  willChange: ["What changes ({ticked} of {total})", "将要改动（{ticked} / {total}）"],
  deletions: ["{n} to delete", "删除 {n} 项"],
  nothing: ["No file differs.", "没有文件需要改动。"],
  chooseAll: ["All files", "全部文件"],
  fresh: ["new in this list", "新列入"],
  "do-create": ["bring back", "找回"],
  "do-delete": ["delete", "删除"],
  "do-modify": ["revert", "还原"],
  "do-merge": ["merge", "合并"],
  "do-mode": ["mode", "权限"],
  showLines: ["Lines", "内容"],
  hunk: ["Hunk {place} of {total}", "第 {place} 处，共 {total} 处"],
  noNewline: ["no newline at end", "末尾无换行"],
  inReserve: ["An ignored or large file, which may hold secrets.", "被忽略或较大的文件，可能含有机密。"],
  reveal: ["Show its contents", "显示内容"],

  // Conflicts.
  conflicts: ["Conflicts", "冲突"],
  skip_conflicts: ["Leave these alone", "跳过这些文件"],
  partial: ["Reverse the lines that fit", "只撤销不冲突的行"],
  force: ["Overwrite these", "覆盖这些文件"],
  "why-overlap": ["the same lines", "相同的行"],
  "why-binary": ["binary", "二进制文件"],
  "why-deleted": ["deleted since", "之后被删除"],
  "why-file-in-use": ["open in another program", "已在其他程序中打开"],
  "why-name-taken": ["this disk takes it for another name", "此磁盘将其视为另一个名称"],
  "why-replaced": ["replaced since", "之后被替换"],
  "why-uncertain": ["uncertain whose change it is", "无法确定是谁的改动"],
  "why-in-the-way": ["a file is in the way", "被文件占用"],
  "why-not-empty": ["the folder holds other files", "文件夹中还有其他文件"],
  "why-in-use": ["a database in use: close it first", "数据库正在使用，请先关闭"],
  "why-moved-on": ["git has moved on since", "git 之后又有变动"],
  noCopyPossible: ["no copy can be taken of what is there ({n})", "无法为现有内容留下副本（{n}）"],
  notForceable: ["it cannot be overwritten", "无法覆盖"],
  line: ["line {n}", "第 {n} 行"],
  lines: ["lines {n}", "第 {n} 行"],
  by: ["changed by {n}", "改动者：{n}"],
  byHand: ["changed outside any agent's turn", "在智能体轮次之外被改动"],
  forceTakes: ["overwriting also takes lines {n}", "覆盖还会抹去其他行（{n}）"],

  // What stays.
  kept: ["Kept, because they were not covered", "未纳入检查点，因此保留"],
  unrestorable: ["Gone, and not brought back", "已删除，且不会找回"],
  left: ["Left as they are, because others changed them", "由他人改动，因此保持原样"],
  leftSince: ["Changed again since, and those changes stay", "之后又被改动，这些改动会保留"],
  "left-added": ["added", "新增"],
  "left-deleted": ["deleted", "删除"],
  "left-modified": ["modified", "修改"],
  conflictsLeft: ["Not reversed, because of a conflict", "因冲突而未撤销"],
  notTaken: ["Not reversed, because it was not asked for", "未选择，因此未撤销"],
  "offered-background": ["changed in the background", "后台命令运行期间的改动"],
  "offered-outside": ["outside this project", "在项目之外"],
  "offered-git": ["in git", "在 git 中"],

  // Why a button is off.
  planning: ["Working out the plan…", "正在生成计划…"],
  noPlan: ["There is no plan: see the error above.", "没有可执行的计划，请看上方的错误。"],
  resolveFirst: ["Choose what to do about the conflicts.", "请先选择如何处理冲突。"],
  cannotForce: [
    "A conflict cannot be overwritten. Leave the conflicts alone, or move aside what is in the way.",
    "有冲突无法覆盖。请跳过冲突的文件，或先移走挡路的内容。",
  ],
  chooseSome: ["Tick at least one change.", "请至少勾选一项改动。"],
  nothingToDo: ["There is nothing to change.", "没有需要改动的内容。"],
  applying: ["Applying. It cannot be stopped halfway.", "正在执行，无法中途停止。"],
  "stage-Reading": ["Reading files: {done} of {total}", "正在读取文件：{done} / {total}"],
  "stage-Saving": ["Saving the files as they are: {done} of {total}", "正在备份现有文件：{done} / {total}"],
  "stage-Checking": ["Checking: {done} of {total}", "正在检查：{done} / {total}"],
  "stage-Restoring": ["Writing files: {done} of {total}", "正在写入文件：{done} / {total}"],
  "stage-Rolling back": ["Rolling back: {done} of {total}", "正在回滚：{done} / {total}"],
  unreachable: [
    "The server does not answer, and may have applied it. Still asking…",
    "服务器没有响应，可能已经执行。仍在询问…",
  ],

  // The result.
  unknownOutcome: [
    "The server stopped before it answered. A rewind happens wholly or not at all: " +
      "if this one did, the timeline has a row for it, from which it can be undone.",
    "服务器在回答之前停止了。回退要么全部完成，要么完全不做：如果已完成，时间线上会有它的记录，可从那里撤销。",
  ],
  changed: ["Paths changed: {n}.", "已改动 {n} 个路径。"],
  spared: ["Not ticked, or only in part: {n}.", "有 {n} 项未勾选或只勾选了一部分。"],
  noFileChanged: ["No file was changed.", "没有改动任何文件。"],
  saved: ["Checkpoint {n} holds the files as they were.", "改动前的文件保存在检查点 {n}。"],
  forked: ["The chat goes on in a new session.", "对话将在新会话中继续。"],
  originalArchived: ["The original, “{n}”, is archived.", "原会话“{n}”已归档。"],
  revived: ["The conversation “{n}” is open again: go on there.", "会话“{n}”已重新打开，请在那里继续。"],
  nowArchived: ["“{n}” is archived.", "“{n}”已归档。"],
  prompt: ["The prompt, to edit and send again", "交还的提示词，可修改后重新发送"],
  openFork: ["Open the fork with", "打开分叉的命令"],
};

/**
 * @param {Translator} viewTranslator
 * @returns {DialogTranslator}
 */
export function dialogTranslator({ language, time, message }) {
  /** @type {DialogTranslator} */
  const t = (key, given) => {
    if (!t.has(key)) return key;
    /** @type {Record<string, string | number | undefined>} */
    const values = typeof given === "object" ? given : { n: given };
    const text = TEXTS[key][isChinese(language) ? 1 : 0];
    return text.replace(/\{(\w+)\}/g, (_, name) => values[name]?.toLocaleString() ?? "");
  };
  t.has = (key) => Object.hasOwn(TEXTS, key);
  t.language = language;
  t.time = time;
  t.message = message;
  return t;
}
