import { SendHorizontal } from "lucide-react";
import { useState } from "react";
import { Form } from "../ui/Form";

/** Enter sends. A message that could not be sent comes back, so that it is not lost. */
export function Composer(props: {
  label: string;
  disabled: boolean;
  onSend: (text: string) => Promise<unknown>;
}) {
  const [text, setText] = useState("");
  const send = () => {
    if (props.disabled || !text.trim()) return;
    setText("");
    props
      .onSend(text.trim())
      .catch(() => setText((since) => (since ? `${text}\n\n${since}` : text)));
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
