import { SendHorizontal } from "lucide-react";
import { Form } from "../ui/Form";
import { readDraft, useDraft } from "../ui/drafts";

/** A message box. Enter sends, and the text is restored if sending fails. */
export function Composer(props: {
  label: string;
  draft: string;
  disabled: boolean;
  onSend: (text: string) => Promise<unknown>;
}) {
  const [text = "", setText] = useDraft<string>(props.draft);
  const send = () => {
    if (props.disabled || !text.trim()) return;
    setText("");
    props
      .onSend(text.trim())
      .catch(() => setText([text, readDraft(props.draft) as string].filter(Boolean).join("\n\n")));
  };
  return (
    <Form className="composer" onSubmit={send}>
      <textarea
        rows={1}
        aria-label={props.label}
        placeholder={props.label}
        value={text}
        onChange={({ target }) => setText(target.value)}
        onKeyDown={(event) => {
          if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
          event.preventDefault();
          send();
        }}
      />
      <button className="button primary" disabled={props.disabled}>
        <SendHorizontal /> Send
      </button>
    </Form>
  );
}
