import type { Schemas } from "../api/client";
import { NEEDS_ACTION } from "../findings/statusBadges";
import { Funnel } from "../ui/charts";

/** `list` is the address of the list that the steps filter. */
export function RiskFunnel({ of, list }: { of: Schemas["FindingCounts"]; list: string }) {
  const { untested, still_open, inconclusive, not_affected, fixed } = of.by_verdict;
  const figure = (number: number) => number.toLocaleString("en");
  return (
    <div className="card flush">
      <Funnel
        steps={[
          {
            label: "Reported",
            value: of.total,
            tone: "neutral",
            note: `${figure(of.with_advisory)} with an advisory`,
            to: list,
          },
          {
            label: "Need action",
            value: still_open + inconclusive + untested,
            tone: "warn",
            note: `excluding ${figure(not_affected)} not affected and ${figure(fixed)} fixed`,
            to: `${list}?verdict=${NEEDS_ACTION}`,
          },
          {
            label: "Still open",
            value: still_open,
            tone: "danger",
            note: `excluding ${figure(inconclusive)} inconclusive and ${figure(untested)} not retested`,
            to: `${list}?verdict=still_open`,
          },
        ]}
      />
    </div>
  );
}
