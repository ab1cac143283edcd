// What a chat shows, built from the host's patches. Whatever a patch leaves alone keeps its identity.
import type { Card, Entry } from "../../protocol.gen";
import type { DraftText, Parts, Patch } from "../../shared/bridge";

/** An entry to draw. A reply carries the results of its calls. */
export interface Row {
  entry: Entry;
  results: Entry[];
}

export interface Model extends Parts {
  session: string;
  cards: ReadonlyMap<string, Card>;
  rows: Row[];
  /** The index of the oldest entry that has been loaded. */
  oldest: number;
  draft?: DraftText;
}

export function emptyModel(session = ""): Model {
  return { session, cards: new Map(), rows: [], oldest: 0, asks: [], notices: [], options: [], commands: [] };
}

function appended(before: Row[], entries: Entry[]): Row[] {
  const rows = [...before];
  for (const entry of entries) {
    const last = rows.at(-1);
    if (entry.kind === "result" && last) rows[rows.length - 1] = { ...last, results: [...last.results, entry] };
    else if (entry.kind !== "result" && entry.kind !== "note") rows.push({ entry, results: [] });
  }
  return rows;
}

export function patched(before: Model, { reset, cards, entries, draft, ...parts }: Patch): Model {
  const model = { ...(reset === undefined ? before : emptyModel(reset)), ...parts };
  if (cards) model.cards = new Map([...model.cards, ...cards.map((card) => [card.id, card] as const)]);
  const first = entries?.[0];
  if (first && (reset !== undefined || first.index < model.oldest)) {
    model.rows = [...appended([], entries), ...model.rows];
    model.oldest = first.index;
  } else if (first) {
    model.rows = appended(model.rows, entries);
  }
  if (draft !== undefined) {
    const known = draft?.continues ? model.draft : undefined;
    model.draft = draft
      ? { ...draft, reasoning: (known?.reasoning ?? "") + draft.reasoning, text: (known?.text ?? "") + draft.text }
      : undefined;
  }
  return model;
}

/** The card of the session that the chat shows. */
export function ownCard(model: Model): Card | undefined {
  return model.cards.get(model.session) ?? model.state?.root;
}
