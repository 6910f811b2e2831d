import {
  CircleCheck,
  CircleDashed,
  CircleHelp,
  ShieldAlert,
  ShieldCheck,
  TriangleAlert,
  UserCheck,
  UserX,
} from "lucide-react";
import type { Schemas } from "../api/client";
import { Badge, type StatusStyle, StatusBadge, type Tone } from "../ui/badges";
import { Spinner } from "../ui/states";
import { capitalize } from "../ui/format";

export const OUTCOMES: Record<Schemas["FindingVerdict"] | "untested", StatusStyle> = {
  still_open: { label: "Still open", tone: "danger", Icon: ShieldAlert },
  inconclusive: { label: "Inconclusive", tone: "warn", Icon: CircleHelp },
  untested: { label: "Not retested", tone: "neutral", Icon: CircleDashed },
  not_affected: { label: "Not affected", tone: "good", Icon: ShieldCheck },
  fixed: { label: "Fixed", tone: "info", Icon: CircleCheck },
};

export const SEVERITIES: Record<Schemas["FindingSeverity"], Tone> = {
  critical: "danger",
  high: "high",
  medium: "warn",
  low: "info",
  info: "neutral",
  unknown: "neutral",
};

export const SEVERITY_OPTIONS = Object.fromEntries(
  Object.keys(SEVERITIES).map((severity) => [severity, capitalize(severity)]),
);

/** The filter for what is neither fixed nor cleared. */
export const NEEDS_ACTION = "still_open,inconclusive,untested";

export function entriesOf<K extends string, V>(record: Record<K, V>): [K, V][] {
  return Object.entries(record) as [K, V][];
}

export function Severity({ of }: { of: Schemas["FindingSeverity"] }) {
  return (
    <span>
      <span className={`dot ${SEVERITIES[of]}`} /> {capitalize(of)}
    </span>
  );
}

export function FindingStatus({ of }: { of: Schemas["FindingRow"] }) {
  if (of.retesting) {
    return (
      <Badge tone="info">
        <Spinner /> Retesting
      </Badge>
    );
  }
  if (of.proposed) return <Badge tone="model">Awaits a decision</Badge>;
  return (
    <>
      <StatusBadge status={OUTCOMES[of.verdict ?? "untested"]} />{" "}
      {of.decided && <UserCheck className="muted" role="img" aria-label="A person decided" />}
      {of.lapsed && <UserX className="muted" role="img" aria-label="A decision has lapsed" />}
      {of.retest_failed && (
        <TriangleAlert className="muted" role="img" aria-label="The last retest failed" />
      )}
    </>
  );
}

export function packageLabel({ package: it }: Schemas["FindingRow"]): string | undefined {
  return it ? [it.name, it.version].filter(Boolean).join(" ") : undefined;
}

export function targetLabel({ component, revision }: Schemas["ReportTarget"]): string {
  return revision
    ? `${component} at ${revision.replace(/^([0-9a-f]{12})[0-9a-f]{28}$/, "$1")}`
    : component;
}
