// What the extension host and its webviews say to each other.
import type { AvailableCommand, SessionConfigOption } from "@agentclientprotocol/sdk";
import type {
  AgentSettings,
  AgentsResult,
  Ask,
  Card,
  Entry,
  Image,
  ModelsResult,
  Notice,
  State,
} from "../protocol.gen";
import type { Link } from "./links";

/** The parts of a conversation that are replaced whole. */
export interface Parts {
  state?: State;
  asks: Ask[];
  notices: Notice[];
  options: SessionConfigOption[];
  commands: AvailableCommand[];
}

/** The reply being streamed. In a patch, its text follows what came before if `continues` is set. */
export interface DraftText {
  index: number;
  reasoning: string;
  text: string;
  continues?: boolean;
}

/** What changed in a chat since the last patch. */
export interface Patch extends Partial<Parts> {
  /** Starts over, showing this session. */
  reset?: string;
  cards?: Card[];
  /** A page that adjoins the entries sent so far, at either end. */
  entries?: Entry[];
  draft?: DraftText | null;
}

export interface Selection {
  path: string;
  line: number;
  endLine: number;
}

/** What a chat needs to know of the editor around it. */
export interface Surroundings {
  /** Why there is no conversation to show, or why it is out of reach. */
  trouble?: { kind: "no-folder" | "restarting" | "failed"; text: string };
  needsProvider?: boolean;
  demoPrompt?: string;
  untrusted?: boolean;
  selection?: Selection;
}

export interface Message {
  text: string;
  images: Image[];
  withSelection: boolean;
}

export type Answer = { option: string; feedback?: string } | { fields: Record<string, string | string[]> } | "declined";

export interface Mention {
  kind: "agent" | "file";
  name: string;
  detail: string;
}

/** The commands that a chat's buttons may run. */
export const chatCommands = [
  "brood.connect",
  "brood.demo",
  "brood.restart",
  "brood.showLog",
  "vscode.openFolder",
  "workbench.trust.manage",
] as const;

export interface ChatActions {
  ready(): void;
  older(): Promise<void>;
  /** Gives the id under which the message can be recalled. */
  send(message: Message): Promise<number>;
  recall(messageId: number): Promise<void>;
  /** Stops a child or a job, or with no id the whole conversation. */
  stop(id?: string): Promise<void>;
  closeChild(id: string): Promise<void>;
  answer(askId: number, answer: Answer): void;
  configure(configId: string, value: string): Promise<void>;
  dismissNotices(): void;
  mentions(query: string): Promise<Mention[]>;
  openSession(id: string): Promise<void>;
  openLink(link: Link): Promise<void>;
  review(id: string): Promise<void>;
  run(command: (typeof chatCommands)[number]): Promise<void>;
}

export interface Catalog extends AgentsResult, ModelsResult {}

export interface AgentsActions {
  catalog(): Promise<Catalog>;
  configureAgent(name: string, settings: AgentSettings): Promise<void>;
  showProblems(): Promise<void>;
  openLink(link: Link): Promise<void>;
}

export type Actions = ChatActions & AgentsActions;

export interface ToHost {
  id: number;
  action: string;
  args: unknown[];
}

export type ToWebview =
  | { type: "result"; id: number; value?: unknown; error?: string }
  | { type: "patch"; patch: Patch }
  | { type: "surroundings"; surroundings: Surroundings }
  | { type: "focus" }
  | { type: "catalogChanged" };

/** What a webview keeps across a reload of the window. */
export interface Saved {
  conversation?: { id: string; cwd: string };
  session?: string;
  /** Messages that were typed and not sent, by session. */
  unsent?: Record<string, string>;
}
