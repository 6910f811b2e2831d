import {
  type ReactElement,
  type ReactNode,
  cloneElement,
  createContext,
  use,
  useId,
  useRef,
} from "react";
import { discardDrafts, readDraft, writeDraft } from "./drafts";

/** Returns the trimmed value of the named field, or undefined if it is blank. */
export type FieldReader = (name: string) => string | undefined;

const DraftName = createContext<string | undefined>(undefined);

export function fieldReader(form: HTMLFormElement, submitter?: HTMLElement | null): FieldReader {
  const data = new FormData(form, submitter);
  return (name) => {
    const value = data.get(name);
    return (typeof value === "string" && value.trim()) || undefined;
  };
}

/**
 * A form that ignores further submits while `onSubmit` runs. Each field is kept as a draft, named
 * `draft` plus the field's name, until `onSubmit` succeeds.
 */
export function Form(props: {
  onSubmit: (field: FieldReader) => unknown;
  draft?: string;
  className?: string;
  children: ReactNode;
}) {
  const { draft } = props;
  const isSending = useRef(false);
  const send = async (field: FieldReader) => {
    isSending.current = true;
    try {
      await props.onSubmit(field);
      if (draft) discardDrafts(draft);
    } catch {
      // The caller displays the error.
    } finally {
      isSending.current = false;
    }
  };
  return (
    <form
      className={`form ${props.className ?? ""}`}
      onSubmit={(event) => {
        event.preventDefault();
        if (!isSending.current)
          void send(fieldReader(event.currentTarget, event.nativeEvent.submitter));
      }}
      onChange={({ target }) => {
        const { name, value, type } = target as unknown as HTMLInputElement;
        if (draft && name) writeDraft(draft + name, value, type === "password");
      }}
      // The browser cannot show a validation message inside a closed `<details>`.
      onInvalidCapture={({ target }) =>
        (target as Element).closest("details")?.setAttribute("open", "")
      }
    >
      <DraftName value={draft}>{props.children}</DraftName>
    </form>
  );
}

interface Control {
  id?: string;
  name?: string;
  value?: unknown;
  defaultValue?: unknown;
  "aria-describedby"?: string;
}

export function Field(props: {
  label: string;
  hint?: ReactNode;
  optional?: boolean;
  children: ReactElement<Control>;
}) {
  const id = useId();
  const hint = props.hint ? `${id}-hint` : undefined;
  const { name, value } = props.children.props;
  const draft = use(DraftName);
  const draftValue = draft && name && value === undefined ? readDraft(draft + name) : undefined;
  return (
    <div className="field">
      <div>
        <label htmlFor={id}>{props.label}</label>
        {props.optional && <small> optional</small>}
      </div>
      {cloneElement(props.children, {
        id,
        "aria-describedby": hint,
        ...(draftValue !== undefined && { defaultValue: draftValue }),
      })}
      {hint && <small id={hint}>{props.hint}</small>}
    </div>
  );
}

export function Options({ of }: { of: Record<string, string> }) {
  return Object.entries(of).map(([value, label]) => (
    <option key={value} value={value}>
      {label}
    </option>
  ));
}

export function SegmentedControl<T extends string>(props: {
  label: string;
  options: Record<T, string>;
  value: string;
  onChange: (value: T) => void;
}) {
  const name = useId();
  return (
    <div className="segments" role="radiogroup" aria-label={props.label}>
      {(Object.keys(props.options) as T[]).map((value) => (
        <label key={value}>
          <input
            type="radio"
            name={name}
            checked={value === props.value}
            onChange={() => props.onChange(value)}
          />
          {props.options[value]}
        </label>
      ))}
    </div>
  );
}

/** Splits a list at commas, semicolons and spaces. */
export function splitList(text?: string): string[] {
  return text?.split(/[\s,;]+/).filter(Boolean) ?? [];
}
