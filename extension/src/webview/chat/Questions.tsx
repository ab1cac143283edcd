import { useId, useState } from "preact/hooks";
import type { Ask, Question } from "../../protocol.gen";
import { act } from "../host";

interface Reply {
  labels: string[];
  other: string;
}

const blank: Reply = { labels: [], other: "" };

function answerOf({ labels, other }: Reply): string[] {
  return other.trim() ? [...labels, other.trim()] : labels;
}

function Field({ question, reply, onChange }: { question: Question; reply: Reply; onChange: (reply: Reply) => void }) {
  const group = useId();
  const many = question.multiSelect;
  const toggle = (label: string) => {
    const without = reply.labels.filter((chosen) => chosen !== label);
    onChange(
      many
        ? { ...reply, labels: reply.labels.includes(label) ? without : [...without, label] }
        : { labels: [label], other: "" },
    );
  };
  return (
    <fieldset class="question">
      <legend>{question.question}</legend>
      {question.options.map(({ label, description }) => (
        <label>
          <input
            type={many ? "checkbox" : "radio"}
            name={group}
            checked={reply.labels.includes(label)}
            onChange={() => toggle(label)}
          />
          <span>
            {label}
            <span class="muted small"> {description}</span>
          </span>
        </label>
      ))}
      <input
        type="text"
        aria-label={`Another answer to: ${question.question}`}
        placeholder="Something else"
        value={reply.other}
        onInput={(event) => onChange({ labels: many ? reply.labels : [], other: event.currentTarget.value })}
      />
    </fieldset>
  );
}

export function Questions({ ask }: { ask: Ask }) {
  const [replies, setReplies] = useState<Record<string, Reply>>({});
  const questions = ask.questions ?? [];
  const answers = questions.map(({ field }) => [field, answerOf(replies[field] ?? blank)] as const);
  const submit = () => act("answer", ask.id, { fields: Object.fromEntries(answers) });
  return (
    <>
      <div class="ask-body">
        {questions.map((question) => (
          <Field
            question={question}
            reply={replies[question.field] ?? blank}
            onChange={(reply) => setReplies({ ...replies, [question.field]: reply })}
          />
        ))}
      </div>
      <div class="buttons">
        <button
          type="button"
          class="button primary"
          disabled={answers.some(([, answer]) => answer.length === 0)}
          onClick={submit}
        >
          Answer
        </button>
        <button type="button" class="button" onClick={() => act("answer", ask.id, "declined")}>
          Skip
        </button>
      </div>
    </>
  );
}
