import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { Inbox, Plus, Waypoints } from "lucide-react";
import { Link } from "react-router";
import { type Schemas, api, ok } from "../api/client";
import {
  NEEDS_ACTION,
  OUTCOMES,
  SEVERITIES,
  entriesOf,
  targetLabel,
} from "../findings/statusBadges";
import { isBusy } from "../findings/queries";
import { BarChart, StackedBar } from "../ui/charts";
import { Card, Page } from "../ui/Page";
import { type Column, RowTitle, Table } from "../ui/Table";
import { useUrlState } from "../ui/urlState";
import { Badge } from "../ui/badges";
import { NoMatch, LoadOlder, SearchBox, matchesSearch, sorted } from "../ui/filters";
import { Empty, Loaded, Notice, Spinner } from "../ui/states";
import { Time, capitalize, countOf } from "../ui/format";
import { Audit } from "./Audit";
import { FORMATS } from "./Report";
import { RiskFunnel } from "./RiskFunnel";

type Report = Schemas["Report"];

const PAGE = 200;

function verdictShares({ by_verdict }: Schemas["FindingCounts"]) {
  return entriesOf(OUTCOMES).map(([verdict, { label, tone }]) => ({
    label,
    tone,
    value: by_verdict[verdict],
    to: `/findings?verdict=${verdict}`,
  }));
}

function open({ findings: { total, by_verdict } }: Report): number {
  return total - by_verdict.fixed - by_verdict.not_affected;
}

function State({ report }: { report: Report }) {
  const { status, findings } = report;
  if (isBusy(report)) {
    return (
      <Badge tone="info">
        <Spinner /> {status === "extracting" ? "Extracting" : "Retesting"}
      </Badge>
    );
  }
  if (status !== "ready")
    return (
      <Badge tone={status === "failed" ? "danger" : "neutral"}>
        {report.damaged ? "Damaged" : capitalize(status)}
      </Badge>
    );
  return (
    <>
      <strong>{open(report).toLocaleString("en")}</strong>{" "}
      <small>of {findings.total.toLocaleString("en")}</small>
    </>
  );
}

const COLUMNS: Column<Report>[] = [
  {
    title: "Report",
    sort: "name",
    cell: ({ id, name, format, target }) => (
      <RowTitle
        to={`/reports/${id}`}
        title={name}
        below={[FORMATS[format], target && targetLabel(target)].filter(Boolean).join(" · ")}
      />
    ),
  },
  {
    title: "Added",
    sort: "age",
    width: 12,
    minor: true,
    cell: (it) => <Time at={it.created_at} />,
  },
  {
    title: "Verdicts",
    width: 14,
    minor: true,
    cell: (it) => <StackedBar shares={verdictShares(it.findings)} />,
  },
  { title: "Need action", sort: "open", width: 9, cell: (it) => <State report={it} /> },
];

export function Overview() {
  const overview = useQuery({
    queryKey: ["overview"],
    queryFn: () => ok(api.GET("/api/overview")),
    refetchInterval: ({ state: { data } }) =>
      Boolean(data && data.extracting + data.findings.retesting) && 2000,
  });
  const add = (
    <Link to="/new" className="button primary">
      <Plus /> Add a report
    </Link>
  );
  return (
    <Page title="Overview" actions={Boolean(overview.data?.reports) && add}>
      <Loaded query={overview}>
        {({ reports, findings }) =>
          reports ? (
            <>
              {findings.proposed > 0 && (
                <Notice tone="model">
                  The model proposes to clear {countOf(findings.proposed, "finding")}.{" "}
                  <Link to="/findings?verdict=proposed">Review and decide</Link>
                </Notice>
              )}
              {findings.lapsed > 0 && (
                <Notice tone="warn">
                  {countOf(findings.lapsed, "decision")} lapsed.{" "}
                  <Link to="/findings?verdict=lapsed">Review and renew</Link>
                </Notice>
              )}
              <RiskFunnel of={findings} list="/findings" />
              <FindingCharts of={findings} />
              <Reports />
              <Audit />
            </>
          ) : (
            <Empty Icon={Inbox} title="Find out which alerts are real">
              <p>
                Import a scanner's report, and each finding is checked against your code. Or skip
                the scanner, and triage a component from its lock files.
              </p>
              <div className="row">
                {add}
                <Link to="/assessments/new?scope=all" className="button">
                  <Waypoints /> Triage a component
                </Link>
              </div>
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

function FindingCharts({ of }: { of: Schemas["FindingCounts"] }) {
  const severities = entriesOf(SEVERITIES).map(([severity, tone]) => ({
    label: capitalize(severity),
    tone,
    value: of.open_by_severity[severity],
    to: `/findings?severity=${severity}&verdict=${NEEDS_ACTION}`,
  }));
  return (
    <div className="halves">
      <Card title="Need action, by severity">
        <BarChart shares={severities.filter(({ value }, index) => value > 0 || index < 5)} />
      </Card>
      <Card title="All findings, by verdict">
        <BarChart shares={verdictShares(of)} />
      </Card>
    </div>
  );
}

function Reports() {
  const [text] = useUrlState("q");
  const sorting = useUrlState("sort", "age");
  const query = useInfiniteQuery({
    queryKey: ["reports"],
    queryFn: ({ pageParam: offset }) =>
      ok(api.GET("/api/reports", { params: { query: { offset, limit: PAGE } } })),
    initialPageParam: 0,
    getNextPageParam: ({ total }, _, offset) => (offset + PAGE < total ? offset + PAGE : undefined),
    select: ({ pages }) => pages.flatMap((page) => page.items),
    refetchInterval: ({ state }) =>
      Boolean(state.data?.pages.some(({ items }) => items.some(isBusy))) && 2000,
  });
  const table = (reports: Report[]) => {
    const matching = reports.filter((it) =>
      matchesSearch(text, it.name, FORMATS[it.format], it.target && targetLabel(it.target)),
    );
    const rows = sorted(matching, sorting[0], {
      name: (it) => it.name,
      age: (it) => -Date.parse(it.created_at),
      open: (it) => -open(it),
    });
    return (
      <>
        {rows.length ? (
          <Table label="Reports" columns={COLUMNS} rows={rows} sorting={sorting} />
        ) : (
          <NoMatch />
        )}
        <LoadOlder query={query} loaded={reports.length} />
      </>
    );
  };
  return (
    <Card title="Reports" className="flush" aside={<SearchBox label="Search reports" />}>
      <Loaded query={query}>{table}</Loaded>
    </Card>
  );
}
