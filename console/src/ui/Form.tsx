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

/** What was typed into the field of that name, trimmed; undefined when blank. */
export type Typed = (name: string) => string | undefined;

const DraftName = createContext<string | undefined>(undefined);

export function typedIn(form: HTMLFormElement, submitter?: HTMLElement | null): Typed {
  const data = new FormData(form, submitter);
  return (name) => {
    const value = data.get(name);
    return (typeof value === "string" && value.trim()) || undefined;
  };
}

/**
 * It is not sent again while `onSubmit` is at work. Its fields are kept as drafts, named `draft`
 * and their own name, until `onSubmit` succeeds.
 */
export function Form(props: {
  onSubmit: (typed: Typed) => unknown;
  draft?: string;
  className?: string;
  children: ReactNode;
}) {
  const { draft } = props;
  const isSending = useRef(false);
  const send = async (typed: Typed) => {
    isSending.current = true;
    try {
      await props.onSubmit(typed);
      if (draft) discardDrafts(draft);
    } catch {
      // The page shows the failure of its own request.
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
          void send(typedIn(event.currentTarget, event.nativeEvent.submitter));
      }}
      onChange={({ target }) => {
        const { name, value, type } = target as unknown as HTMLInputElement;
        if (draft && name) writeDraft(draft + name, value, type === "password");
      }}
      // A browser cannot point to a field in a closed section.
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
  const typed = draft && name && value === undefined ? readDraft(draft + name) : undefined;
  return (
    <div className="field">
      <div>
        <label htmlFor={id}>{props.label}</label>
        {props.optional && <small> optional</small>}
      </div>
      {cloneElement(props.children, {
        id,
        "aria-describedby": hint,
        ...(typed !== undefined && { defaultValue: typed }),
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

export function Segments<T extends string>(props: {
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

/** A comma- or space-separated list. */
export function listed(text?: string): string[] {
  return text?.split(/[\s,;]+/).filter(Boolean) ?? [];
}
