import { preferences } from "../shell/preferences";
import { useStore } from "./store";

/** Like `1 file` or `2,000 files`. */
export function countOf(number: number, one: string, many = `${one}s`): string {
  return `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
}

export function capitalize(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** `code_not_reachable` as `Code not reachable`. */
export function humanize(key: string): string {
  return capitalize(key.toLowerCase().replaceAll("_", " "));
}

export function fileAndLine(file?: string | null, line?: number | null): string {
  return [file, line].filter(Boolean).join(":");
}

const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;
const RELATIVE = new Intl.RelativeTimeFormat("en", { style: "short" });
const ABSOLUTE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function ago(moment: Date): string {
  const elapsed = Date.now() - moment.getTime();
  const unit = UNITS.find(([, length]) => elapsed >= length);
  return unit ? RELATIVE.format(-Math.floor(elapsed / unit[1]), unit[0]) : "just now";
}

export function Time({ at }: { at: string }) {
  const moment = new Date(at);
  const exact = ABSOLUTE.format(moment);
  return (
    <time dateTime={at} title={exact}>
      {useStore(preferences).times === "relative" ? ago(moment) : exact}
    </time>
  );
}

/** Only web addresses become links. */
export function ExternalLink({ to }: { to: string }) {
  if (!/^https?:\/\//i.test(to)) return <span>{to}</span>;
  return (
    <a href={to} target="_blank" rel="noreferrer">
      {to.replace(/^https:\/\//i, "")}
    </a>
  );
}
