// Generated from rpc/protocol by `go generate ./rpc/protocol`. Do not edit.

import type * as acp from "@agentclientprotocol/sdk";

export const protocolVersion = 1;

export const errorCodes = { cancelled: -32800, busy: -31001, notFound: -32002, owned: -31010, refused: -31011 } as const;

/** The requests that the agent handles. */
export interface AgentRequests {
  /** Exchanges capabilities. It comes first. */
  "initialize": { params: acp.InitializeRequest; result: acp.InitializeResponse };
  /** Starts a conversation. */
  "session/new": { params: acp.NewSessionRequest; result: acp.NewSessionResponse };
  /** Opens a conversation and replays it, children included. */
  "session/load": { params: acp.LoadSessionRequest; result: acp.LoadSessionResponse };
  /** Opens a conversation with its cards and state, and no replay. */
  "session/resume": { params: acp.ResumeSessionRequest; result: acp.ResumeSessionResponse };
  /** Pages through conversations, newest first. */
  "session/list": { params: acp.ListSessionsRequest; result: acp.ListSessionsResponse };
  /** Stops a conversation's work and releases it. */
  "session/close": { params: acp.CloseSessionRequest; result: acp.CloseSessionResponse };
  /** Deletes a conversation. */
  "session/delete": { params: acp.DeleteSessionRequest; result: acp.DeleteSessionResponse };
  /** Sends a message, and answers when the turn that read it ends. */
  "session/prompt": { params: acp.PromptRequest; result: acp.PromptResponse };
  /** Sets the permission mode. */
  "session/set_mode": { params: acp.SetSessionModeRequest; result: acp.SetSessionModeResponse };
  /** Sets `agent`, `model`, `effort` or `mode`. */
  "session/set_config_option": { params: acp.SetSessionConfigOptionRequest; result: acp.SetSessionConfigOptionResponse };
  /** Renames a conversation. */
  "session/set_title": { params: TitleParams; result: TitleResult };
  /** Sends a message to the root, idle or running, and answers once it is stored. */
  "_session/steering": { params: SendParams; result: SendResult };
  /** The same for a child. */
  "_brood/child/send": { params: SendParams; result: SendResult };
  /** Takes back a message that has not been read. */
  "_brood/recall": { params: RecallParams; result: Empty };
  /** Stops a child, a job or everything, and answers once its processes are gone. */
  "_brood/stop": { params: StopParams; result: Empty };
  /** Closes a child for good. */
  "_brood/child/close": { params: ChildParams; result: Empty };
  /** Returns all that the notifications so far add up to. */
  "_brood/snapshot": { params: SessionParams; result: Snapshot };
  /** Returns one page of the root's or a child's history. */
  "_brood/transcript": { params: TranscriptParams; result: TranscriptResult };
  /** Returns each request's tokens and cost, and why any missed the prompt cache. */
  "_brood/cache": { params: SessionParams; result: CacheResult };
  /** Returns a folder's agents and diagnostics. */
  "_brood/agents/list": { params: FolderParams; result: AgentsResult };
  /** Replaces the person's settings for one agent. */
  "_brood/agents/configure": { params: ConfigureAgentParams; result: AgentsResult };
  /** Lists providers, connected or not, and models with their aliases and prices. */
  "_brood/models": { params: FolderParams; result: ModelsResult };
  /** Reads or sets the stored trust of a folder. */
  "_brood/trust": { params: TrustParams; result: TrustResult };
  /** Lists a conversation's retained worktrees. */
  "_brood/worktree/list": { params: SessionParams; result: WorktreesResult };
  /** Lists a worktree's changed files, also while its child runs. */
  "_brood/worktree/changes": { params: WorktreeParams; result: ChangesResult };
  /** Returns one file at the base and as the child has it. */
  "_brood/worktree/read": { params: WorktreeReadParams; result: WorktreeSides };
  /** Returns a page of the diff, and records what was seen. */
  "_brood/worktree/review": { params: ReviewParams; result: WorktreeReview };
  /** Sends line comments to the child as one message. */
  "_brood/worktree/comment": { params: CommentParams; result: SendResult };
  /** Merges a reviewed worktree. */
  "_brood/worktree/integrate": { params: IntegrateParams; result: WorktreeIntegration };
  /** Applies chosen files of a review to the working tree, uncommitted. */
  "_brood/worktree/apply": { params: ApplyParams; result: ChangesResult };
  /** Removes a worktree and keeps its last commit under a ref. */
  "_brood/worktree/discard": { params: WorktreeParams; result: WorktreeDiscarded };
}

/** The notifications that the agent handles. */
export interface AgentNotifications {
  /** Stops the conversation or, given a child's id, that child. */
  "session/cancel": acp.CancelNotification;
  /** Cancels a request. */
  "$/cancel_request": CancelParams;
  /** The same, as `vscode-jsonrpc` spells it. */
  "$/cancelRequest": LSPCancelParams;
}

/** The requests that the client handles. */
export interface ClientRequests {
  /** Asks about a call, a plan or the spend limit. */
  "session/request_permission": { params: acp.RequestPermissionRequest; result: acp.RequestPermissionResponse };
  /** Asks the questions of `AskUserQuestion`. */
  "elicitation/create": { params: acp.CreateElicitationRequest; result: acp.CreateElicitationResponse };
  /** Runs a tool that the client registered. */
  "_brood/tool/call": { params: ToolCallParams; result: ToolCallResult };
}

/** The notifications that the client handles. */
export interface ClientNotifications {
  /** Text, tool calls, cards, plans, usage and notices. */
  "session/update": acp.SessionNotification;
  /** Withdraws a request. */
  "$/cancel_request": CancelParams;
  /** The conversation's state has changed. */
  "_brood/state": StateParams;
  /** A turn of the root has begun or ended, also one that a report opened. */
  "_brood/turn": TurnParams;
  /** The number of held reports has changed. */
  "_brood/reports": ReportsParams;
  /** A worktree of the conversation may have changed. */
  "_brood/worktree/changed": SessionParams;
  /** The catalog of a folder that was listed has changed. */
  "_brood/agents/changed": FolderParams;
}

/** An Agent is one agent of the catalog. */
export interface Agent {
  name: string;
  description: string;
  /** Tools is absent where the agent has them all. */
  tools?: string[];
  /** Model is the one that the agent's definition names. */
  model?: string;
  /** Source says where the definition comes from, such as `project` or `built-in`. */
  source: string;
  path?: string;
  settings: AgentSettings;
}

/** AgentMeta is `agentCapabilities._meta.brood` in the answer to `initialize`. */
export interface AgentMeta {
  version: number;
  /** Demo is set by `brood serve --demo`. */
  demo?: Demo;
}

/** AgentSettings are the person's choices for one agent. What is absent has its default. */
export interface AgentSettings {
  model?: string;
  effort?: string;
  /** Disabled turns delegation to the agent off. */
  disabled?: boolean;
  /** Allow, Ask and Deny are the permission rules that hold in every project. A project's own are not listed. */
  allow?: string[];
  ask?: string[];
  deny?: string[];
}

/** AgentsResult is a folder's catalog. */
export interface AgentsResult {
  agents: Agent[];
  diagnostics: Diagnostic[];
}

/** AnswerMeta is `_meta.brood` in the answer to `session/request_permission`. */
export interface AnswerMeta {
  /** Feedback is what the person adds to a refusal. The model reads it. */
  feedback?: string;
}

/** ApplyParams names files of a review. */
export interface ApplyParams {
  sessionId: string;
  id: string;
  reviewedCommit: string;
  diffSha256: string;
  paths: string[];
}

/** An Ask is a question to the person. It is open while `State.asks` holds its id. */
export interface Ask {
  id: number;
  kind: AskKind;
  /** ConversationID is the root's id, and SessionID that of the session that asks. */
  conversationId: string;
  sessionId: string;
  /** Asker is the title of the child that asks. */
  asker?: string;
  /** CallID, Tool and Input are the call in question. */
  callId?: string;
  tool?: string;
  input?: unknown;
  /** Title says what would happen. */
  title: string;
  /** Detail says why the person is asked. For a plan it is the plan, in Markdown. */
  detail?: string;
  diff?: Diff;
  options?: Option[];
  /** Questions are answered in the elicitation's `content`, each under its `field`. */
  questions?: Question[];
}

/** AskKind says what the person is asked for. */
export type AskKind = "permission" | "plan" | "spend" | "questions";

/** AskMeta is `_meta.brood` in `session/request_permission` and `elicitation/create`. */
export interface AskMeta {
  ask: Ask;
}

/** CacheResult is the account of a conversation's requests to models. */
export interface CacheResult {
  usage: Usage;
  /** Sessions has the root first, and each parent before its children. */
  sessions: SessionRequests[];
}

/** A Call is one tool call. */
export interface Call {
  id: string;
  name: string;
  input: unknown;
  /** Title is one line, such as `Read src/main.go`. */
  title: string;
  /** Kind is one of ACP's tool kinds. */
  kind: string;
  /** Path is the absolute path of the file that the call reads or writes. */
  path?: string;
}

/** CancelParams names a request by its id, a number or a string. */
export interface CancelParams {
  requestId: unknown;
}

/** A Card is one session. Each card sent replaces the last with its id. */
export interface Card {
  id: string;
  /** ConversationID is the root's id. */
  conversationId: string;
  /** ParentID is absent for the root. */
  parentId?: string;
  /** Number is the N of `sub-N`, and 0 for the root. */
  number: number;
  /** CallID is the parent's `Agent` call. A forked skill has none. */
  callId?: string;
  title: string;
  name?: string;
  /** Path is the task path, such as `/root/audit_repo`. */
  path?: string;
  agent: string;
  model: string;
  cwd: string;
  revision: number;
  state: CardState;
  /** Activity is progress, a retry or a failure's cause. Show `agent` where it is absent. */
  activity?: string;
  /** Place is the position in the parent's queue, from 1. */
  place?: number;
  /** AwaitsAnswer means that the child ended on a question to its parent. */
  awaitsAnswer?: boolean;
  /** Closed children are read-only. */
  closed?: boolean;
  /** ElapsedMs sums the runs that have ended. */
  elapsedMs: number;
  /** Since is the start of the run in progress. */
  since?: string;
  usage: Usage;
  contextUsed: number;
  contextSize: number;
  /** Entries counts the committed entries of the session's history. */
  entries: number;
  /** Draft is set while a reply streams. When it goes, the streamed text is committed or void. */
  draft?: DraftID;
  /** Calls are the ids of the tool calls that are running. */
  calls?: string[];
  /** Unread are the person's messages that can still be recalled. */
  unread?: Unread[];
  todos?: Todo[];
  /** Branch is set while the child has a worktree, whose id is the child's. */
  branch?: string;
}

/** CardState is what a card shows. `waiting` means that the session needs the person. */
export type CardState = "queued" | "running" | "waiting" | "done" | "failed" | "stopped";

/** ChangesResult lists changed files. */
export interface ChangesResult {
  files: WorktreeChange[];
}

/** ChildParams names a child of a conversation. */
export interface ChildParams {
  sessionId: string;
  childId: string;
}

/** A Choice is one suggested answer to a question. */
export interface Choice {
  label: string;
  description: string;
}

/** ClientMeta is `clientCapabilities._meta.brood` in `initialize`. Its presence turns on `_brood/state` and the `changed` notifications. */
export interface ClientMeta {
  /** Paged means that the client reads history with `_brood/transcript` whenever a card's `entries` grows. It is then sent no committed entries, only the text of replies in progress. */
  paged?: boolean;
}

/** A ClientTool is a tool that the client runs. */
export interface ClientTool {
  name: string;
  description: string;
  /** InputSchema is a JSON Schema for an object. */
  inputSchema: unknown;
  /** ReadOnly tools need no permission. */
  readOnly?: boolean;
}

/** CommentParams comments on a worktree's diff. */
export interface CommentParams {
  sessionId: string;
  id: string;
  comments: WorktreeComment[];
}

/** ConfigureAgentParams replaces one agent's settings. */
export interface ConfigureAgentParams {
  cwd: string;
  /** Trust reads the folder as a conversation opened with `trust` would. */
  trust?: boolean;
  name: string;
  settings: AgentSettings;
}

/** Demo describes a sidecar that runs a scripted model. */
export interface Demo {
  /** Cwd is the scratch repository. Every conversation runs there, whatever folder the client names. */
  cwd: string;
  /** Prompt is the message that the script expects first. */
  prompt: string;
}

/** A Diagnostic is a skip, shadowing or repair in a file of the catalog. */
export interface Diagnostic {
  path: string;
  /** Line counts from 1, and is 0 for the whole file. */
  line: number;
  message: string;
  /** Severity is `error`, `warning` or `info`. */
  severity: string;
}

/** A Diff is the change that a call would make to a file. */
export interface Diff {
  path: string;
  /** OldText is absent for a new file. */
  oldText?: string;
  newText: string;
}

/** A Draft is the text so far of a reply in progress. */
export interface Draft {
  sessionId: string;
  id: DraftID;
  reasoning: string;
  text: string;
}

/** A DraftID names a reply in progress. Text streamed under another id is void. */
export interface DraftID {
  /** Index is the entry that the reply will be, if it is committed. */
  index: number;
  attempt: number;
}

/** Empty is a value with no fields. */
export type Empty = Record<string, never>;

/** An Entry is one item of a session's history. It never changes. */
export interface Entry {
  index: number;
  kind: EntryKind;
  at: string;
  /** Text is what the person should see. */
  text?: string;
  reasoning?: string;
  images?: Image[];
  /** Calls are a reply's tool calls. Their results follow it directly, in any order. */
  calls?: Call[];
  /** CallID is the call that a result answers. */
  callId?: string;
  isError?: boolean;
  /** Peers are the sessions that the entry came from, or that its call reached. */
  peers?: string[];
  messageId?: number;
  /** Model and Usage are set on a reply. */
  model?: string;
  usage?: Usage;
}

/** EntryKind says who wrote an entry and why. A `note` is context for the model, and comes without its text. */
export type EntryKind = "person" | "task" | "message" | "report" | "event" | "note" | "summary" | "reply" | "result";

/** FolderParams names a working folder by its absolute path. */
export interface FolderParams {
  cwd: string;
  /** Trust reads the folder as a conversation opened with `trust` would. */
  trust?: boolean;
}

/** An Image is a picture in an entry. */
export interface Image {
  mimeType: string;
  /** Data is base64. */
  data: string;
}

/** IntegrateParams names a review. */
export interface IntegrateParams {
  sessionId: string;
  id: string;
  reviewedCommit: string;
  diffSha256: string;
}

/** A Job is a background `Bash` command or a `Monitor`. */
export interface Job {
  id: string;
  sessionId: string;
  tool: string;
  title: string;
  since: string;
}

/** LSPCancelParams names a request by its id, a number or a string. */
export interface LSPCancelParams {
  id: unknown;
}

/** A Miss is a read of the prompt cache that should have hit and did not. */
export interface Miss {
  /** Cause is `model`, `tools`, `system`, `effort`, `key` or `history` for what first differed, else `expired` or `provider`. */
  cause: string;
  /** Detail says the same in words. */
  detail: string;
  /** Tokens were sent again that could have been read. */
  tokens: number;
  /** Cost is what that added, in US dollars. It is absent where the price is not known. */
  cost?: number;
}

/** A Model is one model of a provider. */
export interface Model {
  /** ID is `provider/id`. */
  id: string;
  name: string;
  /** Aliases are the short names that mean it now, such as `sonnet`. */
  aliases?: string[];
  /** Window is the size of the context, in tokens. */
  window?: number;
  /** Efforts are the levels that it takes, lowest first. */
  efforts?: string[];
  /** Price is absent where it is not known. */
  price?: Price;
}

/** A ModelRequest is one step's request, or all that one compaction made. */
export interface ModelRequest {
  /** Entry is the index of its answer in the session's history. */
  entry: number;
  at: string;
  model: string;
  usage: Usage;
  /** Compaction means that the answer replaced the history, so the next request starts a new prefix. */
  compaction?: boolean;
  miss?: Miss;
}

/** ModelsResult lists what a conversation can run on. */
export interface ModelsResult {
  providers: Provider[];
  /** Models are those of the connected providers. */
  models: Model[];
  /** Default is the id of the model that a new conversation gets, if there is one. */
  default?: string;
  /** Efforts are the levels of effort, lowest first. */
  efforts: string[];
}

/** A Notice is a warning or error that belongs to no transcript. */
export interface Notice {
  sessionId: string;
  text: string;
  isError?: boolean;
}

/** OpenMeta is `_meta.brood` in `session/new`, `session/load` and `session/resume`. None of it is stored. */
export interface OpenMeta {
  /** Trust trusts the folder for as long as the conversation is open. */
  trust?: boolean;
  /** Restricted distrusts the folder for as long, even if its stored trust says otherwise. */
  restricted?: boolean;
  /** Tools are run by the client, through `_brood/tool/call`. */
  tools?: ClientTool[];
  /** Agents defines more agents, in the JSON of `brood run --agents`. */
  agents?: unknown;
}

/** An Option is one possible answer to an ask. */
export interface Option {
  optionId: string;
  name: string;
  /** Kind is `allow_once`, `allow_always` or `reject_once`. */
  kind: string;
}

/** Owned is the `data` of error -31010. */
export interface Owned {
  /** Owner is the id of the process that owns the conversation. */
  owner: number;
}

/** A Price is in US dollars for a million tokens. Some models charge more for a long request. */
export interface Price {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

/** A Provider serves models. */
export interface Provider {
  id: string;
  name: string;
  /** KeyEnv is the variable of the sidecar's environment that connects it, where a key is all that it needs. */
  keyEnv?: string;
  connected: boolean;
  /** Problem says why a provider that is configured is not connected, and how to mend that. */
  problem?: string;
}

/** A Question is one of `AskUserQuestion`'s. Its answer is any text, or a list of labels. */
export interface Question {
  field: string;
  question: string;
  header: string;
  options: Choice[];
  multiSelect?: boolean;
}

/** RecallParams names an unread message. */
export interface RecallParams {
  sessionId: string;
  messageId: number;
}

/** ReportsParams carries the number of reports that wait for other reports. */
export interface ReportsParams {
  sessionId: string;
  held: number;
}

/** ReviewParams names a page of a worktree's diff. */
export interface ReviewParams {
  sessionId: string;
  id: string;
  /** Page is 1 by default. */
  page?: number;
}

/** SendParams is a message from the person. */
export interface SendParams {
  sessionId: string;
  /** ChildID is required by `_brood/child/send`. */
  childId?: string;
  prompt: acp.ContentBlock[];
}

/** SendResult acknowledges a stored message. */
export interface SendResult {
  /** MessageID is the id for `_brood/recall`, and the `messageId` of the entry that the message becomes. */
  messageId: number;
  /** Outcome is `injected` if the session was at work when the message came, else `startedNewTurn`. */
  outcome: string;
}

/** SessionParams names a conversation. */
export interface SessionParams {
  sessionId: string;
}

/** SessionRequests are the requests that one session got an answer to. Its usage also covers responses that failed or were stopped. */
export interface SessionRequests {
  id: string;
  /** Number is the N of `sub-N`, and 0 for the root. */
  number: number;
  title: string;
  usage: Usage;
  requests: ModelRequest[];
}

/** Settings are the person's choices for a conversation. */
export interface Settings {
  cwd: string;
  agent?: string;
  model?: string;
  effort?: string;
  mode?: string;
}

/** A Snapshot is a whole conversation apart from its history. Notifications that follow it on the connection continue from it exactly. */
export interface Snapshot {
  revision: number;
  state: State;
  /** Cards are the children, each parent before its own. */
  cards: Card[];
  drafts: Draft[];
  asks: Ask[];
  /** Notices are all that this sidecar has had to tell the person. */
  notices: Notice[];
}

/** State is what belongs to the conversation as a whole. */
export interface State {
  title: string;
  settings: Settings;
  /** Root describes the root session as a card describes a child. */
  root: Card;
  turn: Turn;
  /** Jobs are the background commands that are running. */
  jobs: Job[];
  /** Asks are the ids of the open asks. One that leaves the list is answered or withdrawn. */
  asks: number[];
  /** HeldReports counts the reports that wait for other reports. */
  heldReports: number;
  /** Quiet means that nothing is running, queued or deliverable. */
  quiet: boolean;
  /** Halted says why the work that is left will not go on until the person writes. */
  halted?: string;
  /** Usage sums the root and all of its children. */
  usage: Usage;
  /** Owner is set when another process owns the conversation, which is then read-only. */
  owner?: number;
}

/** StateParams carries a conversation's new state. */
export interface StateParams {
  sessionId: string;
  state: State;
}

/** StopParams names what to stop. */
export interface StopParams {
  sessionId: string;
  /** ID is a child's or a job's. Without it the whole conversation stops. */
  id?: string;
}

/** TitleParams renames a conversation. */
export interface TitleParams {
  sessionId: string;
  title: string;
}

/** TitleResult is the title as stored. */
export interface TitleResult {
  title: string;
}

/** A Todo is one line of a session's todo list. */
export interface Todo {
  content: string;
  /** Status is `pending`, `in_progress` or `completed`. */
  status: string;
  activeForm: string;
}

/** ToolCallParams is one call of a client's tool. */
export interface ToolCallParams {
  sessionId: string;
  /** CallerID is the session that made the call: the root or a child. */
  callerId: string;
  name: string;
  input: unknown;
}

/** ToolCallResult is what the model reads. */
export interface ToolCallResult {
  text: string;
  isError?: boolean;
}

/** TranscriptParams asks for entries with indexes in [from, to). */
export interface TranscriptParams {
  sessionId: string;
  /** ChildID is absent for the root. */
  childId?: string;
  /** From starts the page. Without it the page ends at `to`, and reaches back far enough to hold the call of each result. */
  from?: number;
  /** To is the end of the history by default. */
  to?: number;
  /** Limit is 50 by default and 500 at most. A page of very large entries is shorter. */
  limit?: number;
}

/** TranscriptResult is one page, oldest first, with no index left out. */
export interface TranscriptResult {
  entries: Entry[];
  /** Total counts the session's entries. */
  total: number;
}

/** TrustParams reads a folder's trust or, with `trusted`, sets it. */
export interface TrustParams {
  cwd: string;
  trusted?: boolean;
}

/** TrustResult is a folder's stored trust. */
export interface TrustResult {
  trusted: boolean;
}

/** A Turn is one stretch of the root's work. */
export interface Turn {
  /** Number is 0 before the first turn. */
  number: number;
  running: boolean;
  /** Cause is the kind of entry that opened the turn. */
  cause?: EntryKind;
  /** StopReason is set once the turn has ended: one of ACP's, or `error`. */
  stopReason?: string;
  error?: string;
}

/** TurnParams carries the root's latest turn. */
export interface TurnParams {
  sessionId: string;
  turn: Turn;
}

/** Unread is a message of the person's that waits in a mailbox. */
export interface Unread {
  id: number;
  text: string;
}

/** UpdateMeta is `update._meta.brood` in `session/update`. */
export interface UpdateMeta {
  /** Card is set on `subagent_update` and, for a client without subagents, on the tool call that stands for a child. */
  card?: Card;
  /** Draft is set on the chunks of a reply in progress. */
  draft?: DraftID;
}

/** Usage is tokens and their price. */
export interface Usage {
  uncached: number;
  cacheRead: number;
  cacheWrite: number;
  output: number;
  /** Cost is in US dollars, and covers only requests whose price is known. */
  cost: number;
  /** Unpriced is set when some request's price is not known. */
  unpriced?: boolean;
}

/** A Worktree is one row of the inventory (W8). */
export interface Worktree {
  id: string;
  conversation: string;
  task: string;
  name?: string;
  path: string;
  branch: string;
  base: string;
  /** Parent is the root of the checkout that it came from and is integrated into. */
  parent: string;
  /** Origin is the person's checkout, if Parent is another child's worktree. */
  origin?: string;
  created: string;
  state: WorktreeState;
  files: WorktreeChange[];
  /** Bytes is the size of its files on disk. */
  bytes: number;
  /** Problem says why Files could not be listed. */
  problem?: string;
}

/** A Change is one file's difference from the base. */
export interface WorktreeChange {
  /** Path is relative to the checkout's root, with forward slashes. */
  path: string;
  /** OldPath is set for a rename. */
  oldPath?: string;
  /** Status is added, modified, deleted, renamed or typechange. */
  status: string;
  /** OldMode and Mode are git's: 100644, 100755, 120000 (a link) or 160000 (a submodule). Each is empty on a side that has no file. */
  oldMode?: string;
  mode?: string;
  binary?: boolean;
  /** Added and Deleted count lines. */
  added: number;
  deleted: number;
}

/** A Comment is the person's remark on lines of a diff (W14). */
export interface WorktreeComment {
  path: string;
  /** Line counts from 1; 0 means the whole file. EndLine is 0 for a single line. */
  line?: number;
  endLine?: number;
  /** Side is "old" for lines of the base, and otherwise empty or "new". */
  side?: string;
  text: string;
}

/** Discarded says where a discarded worktree's work can still be found (W12). */
export interface WorktreeDiscarded {
  ref: string;
  commit: string;
  /** Note says where the work that no commit holds was put. */
  note?: string;
}

/** An Integration is a finished merge (W10). */
export interface WorktreeIntegration {
  /** Commit is the merge commit, and Into the branch that has it, or "HEAD" if detached. */
  commit: string;
  into: string;
  files: WorktreeChange[];
  /** Note tells of anything that was left behind. */
  note?: string;
}

/** WorktreeParams names a worktree of a conversation. Its id is its child's. */
export interface WorktreeParams {
  sessionId: string;
  id: string;
}

/** WorktreeReadParams names a changed file. */
export interface WorktreeReadParams {
  sessionId: string;
  id: string;
  path: string;
  /** OldPath is the path at the base, for a rename. */
  oldPath?: string;
}

/** Reason names a kind of Refusal. */
export type WorktreeReason = "not_found" | "invalid" | "no_repository" | "unborn_head" | "no_git" | "old_git" | "untrusted" | "diverged" | "limit_reached" | "in_use" | "no_review" | "stale_review" | "dirty_child" | "dirty_parent" | "parent_busy" | "conflict" | "would_overwrite" | "locked" | "nothing_to_do" | "commit_refused";

/** A Refusal is an operation that was not carried out, and changed nothing. */
export interface WorktreeRefusal {
  reason: WorktreeReason;
  problem: string;
  files?: string[];
  /** Remedy says what to do next. */
  remedy: string;
}

/** A Review is one page of a worktree's diff (W9). */
export interface WorktreeReview {
  id: string;
  conversation: string;
  task: string;
  name?: string;
  path: string;
  branch: string;
  base: string;
  /** Parent is the root of the checkout that it came from and is integrated into. */
  parent: string;
  /** Origin is the person's checkout, if Parent is another child's worktree. */
  origin?: string;
  created: string;
  reviewedCommit: string;
  /** Digest is the SHA-256 of the whole diff, the same on every page. */
  diffSha256: string;
  /** Files and Ignored come with the first page. Ignored are new ignored paths, which are not merged. */
  files: WorktreeChange[];
  ignored?: string[];
  diff: string;
  /** Page counts from 1. */
  page: number;
  pages: number;
}

/** Sides is a file at the base and as the child has it now. A link's text is its target. */
export interface WorktreeSides {
  /** Old and New are nil where there is no file, and empty if Binary or TooLarge. */
  old: string | null;
  new: string | null;
  binary?: boolean;
  tooLarge?: boolean;
}

/** State says what can be done with a worktree. */
export type WorktreeState = "running" | "ready" | "reviewed" | "dirty" | "missing";

/** WorktreesResult lists worktrees. */
export interface WorktreesResult {
  worktrees: Worktree[];
}
