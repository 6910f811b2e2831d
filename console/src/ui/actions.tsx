import { useMutation, useQueryClient } from "@tanstack/react-query";
import { Check, ChevronDown, Copy, Download, Trash2 } from "lucide-react";
import { type ReactNode, useEffect, useId, useRef } from "react";
import { ErrorNotice, Spinner } from "./states";

export function SubmitButton(props: { busy: boolean; disabled?: boolean; children: ReactNode }) {
  return (
    <button className="button primary" disabled={props.busy || props.disabled}>
      {props.busy && <Spinner />} {props.children}
    </button>
  );
}

export function CopyButton({ text, children }: { text: string; children: ReactNode }) {
  const copy = useMutation({
    mutationFn: () => navigator.clipboard.writeText(text),
    meta: { readOnly: true },
    onSuccess: () => setTimeout(() => copy.reset(), 2000),
  });
  return (
    <button className="button" onClick={() => copy.mutate()} aria-live="polite">
      {copy.isSuccess ? <Check /> : <Copy />}
      {copy.isSuccess ? "Copied" : copy.isError ? "Copying needs HTTPS or localhost" : children}
    </button>
  );
}

export const VEX_FORMATS = [
  { format: "openvex", label: "OpenVEX", ending: "openvex.json" },
  { format: "cyclonedx", label: "CycloneDX VEX", ending: "cdx.json" },
  { format: "csaf", label: "CSAF VEX", ending: "csaf.json" },
];

export const ALL_FORMATS = [
  ...VEX_FORMATS,
  { format: "sarif", label: "SARIF", ending: "sarif" },
  { format: "markdown", label: "Markdown report", ending: "md" },
  { format: "html", label: "HTML report", ending: "html" },
];

type Format = (typeof ALL_FORMATS)[number];

/** Saves fetched content as a file, because a plain download link cannot send the token. */
export function save(name: string, content: Blob) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(content);
  link.download = name.replace(/[^\p{L}\p{N}._-]+/gu, "-");
  link.click();
  URL.revokeObjectURL(link.href);
}

export function DownloadMenu(props: {
  name: string;
  formats: Format[];
  label?: string;
  fetch: (format: string) => Promise<Blob>;
}) {
  const menu = useRef<HTMLDetailsElement>(null);
  const close = () => menu.current?.removeAttribute("open");
  const download = useMutation({
    mutationFn: async ({ format, ending }: Format) =>
      save(`${props.name}.${ending}`, await props.fetch(format)),
    meta: { readOnly: true },
    onSuccess: close,
  });
  return (
    <details
      ref={menu}
      className="menu"
      onKeyDown={({ key }) => key === "Escape" && close()}
      onBlur={(event) => event.currentTarget.contains(event.relatedTarget) || close()}
    >
      <summary className="button">
        {download.isPending ? <Spinner /> : <Download />} {props.label ?? "Download"}{" "}
        <ChevronDown />
      </summary>
      <div tabIndex={-1}>
        {props.formats.map((format) => (
          <button key={format.format} onClick={() => download.mutate(format)}>
            {format.label}
          </button>
        ))}
        <ErrorNotice of={download} />
      </div>
    </details>
  );
}

export function DeleteButton(props: {
  what: string;
  consequence: string;
  remove: () => Promise<unknown>;
  onDeleted: () => unknown;
}) {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  const queries = useQueryClient();
  const isDeleted = useRef(false);
  const removal = useMutation({
    mutationFn: props.remove,
    meta: { leavesPage: true },
    onSuccess: () => {
      isDeleted.current = true;
      return props.onDeleted();
    },
  });
  // Clear the query cache, so that Back cannot show the deleted item. Wait for the unmount, because
  // a mounted page would fetch the item again.
  useEffect(() => {
    const forget = () =>
      void queries.resetQueries({ predicate: ({ queryKey }) => queryKey[0] !== "service" });
    return () => {
      if (isDeleted.current) queueMicrotask(forget);
    };
  }, [queries]);
  return (
    <>
      <button
        className="button icon"
        aria-label={`Delete this ${props.what}`}
        title={`Delete this ${props.what}`}
        onClick={() => dialog.current?.showModal()}
      >
        <Trash2 />
      </button>
      <dialog ref={dialog} aria-labelledby={heading}>
        <div className="form">
          <h2 id={heading}>Delete this {props.what}?</h2>
          <p>{props.consequence}</p>
          <ErrorNotice of={removal} />
          <div className="row end">
            <button className="button" onClick={() => dialog.current?.close()}>
              Cancel
            </button>
            <button
              className="button destructive"
              disabled={removal.isPending}
              onClick={() => removal.mutate()}
            >
              Delete
            </button>
          </div>
        </div>
      </dialog>
    </>
  );
}
