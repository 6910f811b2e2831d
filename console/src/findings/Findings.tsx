import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Inbox } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
import { type Schemas, api, ok } from "../api/client";
import { Page } from "../ui/Page";
import { type Column, RowTitle, Table } from "../ui/Table";
import { useUrlState } from "../ui/urlState";
import { Inferred, Score } from "../ui/badges";
import { Filter, NoMatch, SearchBox } from "../ui/filters";
import { Empty, Loaded } from "../ui/states";
import { countOf } from "../ui/format";
import {
  NEEDS_ACTION,
  OUTCOMES,
  SEVERITY_OPTIONS,
  Severity,
  FindingStatus,
  entriesOf,
  packageLabel,
} from "./statusBadges";

type Row = Schemas["FindingRow"];

/** Rows in a block. Three blocks are loaded: the visible one and its neighbours. */
const BLOCK = 100;

/** Each of these is a separate query parameter. */
const FLAGS = {
  proposed: "Awaits a decision",
  lapsed: "Decision lapsed",
  retest_failed: "Retest failed",
};

const VERDICT_OPTIONS = {
  [NEEDS_ACTION]: "Needs action",
  ...FLAGS,
  ...Object.fromEntries(entriesOf(OUTCOMES).map(([key, { label }]) => [key, label])),
};

function columns(showsReportName: boolean): Column<Row>[] {
  const below = (row: Row) => [
    ...[row.advisory, packageLabel(row)].filter((it) => it && !row.title.includes(it)),
    showsReportName && row.report_name,
  ];
  return [
    {
      title: "Finding",
      sort: "title",
      cell: (row) => (
        <RowTitle
          to={`/findings/${row.id}`}
          title={row.title}
          below={
            <>
              <span className="narrow-only">
                <Severity of={row.severity} />{" "}
              </span>
              {below(row).filter(Boolean).join(" · ")}
            </>
          }
        />
      ),
    },
    {
      title: "Severity",
      sort: "severity",
      width: 7.5,
      minor: true,
      cell: (row) => <Severity of={row.severity} />,
    },
    {
      title: "CVSS",
      sort: "cvss",
      width: 9,
      minor: true,
      cell: ({ cvss }) => (
        <>
          <Score of={cvss?.score} /> {cvss?.inferred && <Inferred />}
        </>
      ),
    },
    { title: "Verdict", sort: "verdict", width: 10.5, cell: (row) => <FindingStatus of={row} /> },
  ];
}

export function Findings() {
  return (
    <Page title="Findings" lead="From every report.">
      <FindingList />
    </Page>
  );
}

/** Fetches the rows around the visible ones, and again whenever `revision` changes. */
export function FindingList({ report, revision }: { report?: string; revision?: string }) {
  const [q] = useUrlState("q");
  const [severity] = useUrlState("severity");
  const [verdict] = useUrlState("verdict");
  const sorting = useUrlState("sort", "severity");
  const sort = sorting[0].replace(/^-/, "");
  const filters = {
    report_id: report,
    q: q.trim() || undefined,
    severity: severity || undefined,
    ...(Object.hasOwn(FLAGS, verdict) ? { [verdict]: true } : { verdict: verdict || undefined }),
    sort,
    order: (sort === "title") === (sort === sorting[0]) ? "asc" : "desc",
  };
  const [offset, setOffset] = useState(0);
  const onScroll = (first: number) => setOffset(Math.max(Math.floor(first / BLOCK) - 1, 0) * BLOCK);
  const query = useQuery({
    queryKey: ["findings", filters, offset, revision],
    queryFn: async ({ signal }) => {
      const query = { ...filters, offset, limit: 3 * BLOCK };
      return { ...(await ok(api.GET("/api/findings", { params: { query }, signal }))), offset };
    },
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => Boolean(state.data?.items.some((it) => it.retesting)) && 2000,
    gcTime: 30_000,
  });

  const total = query.data?.total;
  const nothing =
    q || severity || verdict ? (
      <NoMatch />
    ) : (
      <Empty Icon={Inbox} title="No findings">
        <Link to="/new">Add a report</Link>
      </Empty>
    );
  return (
    <div className="card flush">
      <div className="toolbar">
        <SearchBox label="Search findings" />
        <Filter name="severity" label="Severity" options={SEVERITY_OPTIONS} />
        <Filter name="verdict" label="Verdict" options={VERDICT_OPTIONS} />
        <small role="status">{total !== undefined && countOf(total, "finding")}</small>
      </div>
      <Loaded query={query}>
        {({ items, total, offset }) =>
          total ? (
            <Table
              label="Findings"
              columns={columns(!report)}
              rows={items}
              part={{ offset, total, onScroll }}
              sorting={sorting}
            />
          ) : (
            nothing
          )
        }
      </Loaded>
    </div>
  );
}
