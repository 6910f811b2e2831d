import { useInfiniteQuery } from "@tanstack/react-query";
import { Plus, Waypoints } from "lucide-react";
import { Link } from "react-router";
import { type Schemas, api, ok } from "../api/client";
import { Triages } from "../triages/Triages";
import { useTriages } from "../triages/queries";
import { Page } from "../ui/Page";
import { type Column, RowTitle, Table } from "../ui/Table";
import { useUrlState } from "../ui/urlState";
import { Badge, StatusBadge, VERDICTS } from "../ui/badges";
import { Filter, NoMatch, LoadOlder, SearchBox, matchesSearch, sorted } from "../ui/filters";
import { Empty, Loaded, Spinner } from "../ui/states";
import { Time, capitalize } from "../ui/format";
import { requestOf, isActive } from "./jobs";

type Job = Schemas["ListedJob"];

export const VERDICT_OPTIONS = Object.fromEntries(Object.keys(VERDICTS).map((it) => [it, it]));

export function rank(verdict?: string | null): number {
  return verdict ? Object.keys(VERDICTS).indexOf(verdict) : 9;
}

function title(job: Job): string {
  return requestOf(job).vuln_id ?? "The most severe advisory";
}

function Outcome({ job }: { job: Job }) {
  if (job.verdict) return <StatusBadge status={VERDICTS[job.verdict]} />;
  return (
    <Badge tone={isActive(job) ? "info" : job.status === "failed" ? "danger" : "neutral"}>
      {isActive(job) && <Spinner />} {capitalize(job.status)}
    </Badge>
  );
}

const COLUMNS: Column<Job>[] = [
  {
    title: "Assessment",
    sort: "advisory",
    cell: (job) => (
      <RowTitle
        to={`/assessments/${job.job_id}`}
        title={title(job)}
        below={[requestOf(job).component_name, requestOf(job).question].filter(Boolean).join(" · ")}
      />
    ),
  },
  { title: "Verdict", sort: "verdict", width: 10.5, cell: (job) => <Outcome job={job} /> },
  {
    title: "Started",
    sort: "age",
    width: 12,
    minor: true,
    cell: (job) => <Time at={job.created_at} />,
  },
];

export function Assessments() {
  const [text] = useUrlState("q");
  const [verdict] = useUrlState("verdict");
  const sorting = useUrlState("sort");
  const query = useInfiniteQuery({
    queryKey: ["jobs"],
    queryFn: ({ pageParam: cursor }) => ok(api.GET("/jobs", { params: { query: { cursor } } })),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next_cursor,
    select: ({ pages }) => pages.flatMap((page) => page.jobs),
    refetchInterval: ({ state }) => (state.data?.pages[0]?.jobs.some(isActive) ? 2000 : false),
  });
  const triages = useTriages();
  const start = (
    <Link to="/assessments/new" className="button primary">
      <Plus /> New assessment
    </Link>
  );
  const list = (jobs: Job[]) => {
    if (!jobs.length) {
      return (
        <Empty Icon={Waypoints} title="No assessments yet">
          <p>Ask about one advisory, or triage everything that a component depends on.</p>
          <Link to="/assessments/new">Start the first one</Link>
        </Empty>
      );
    }
    const matching = jobs.filter(
      (job) =>
        !triages.data?.items.some(({ id }) => id === job.job_id) &&
        matchesSearch(
          text,
          title(job),
          requestOf(job).component_name,
          requestOf(job).question,
          job.verdict ?? job.status,
        ) &&
        (!verdict || job.verdict === verdict),
    );
    const rows = sorted(matching, sorting[0], {
      advisory: title,
      verdict: (job) => rank(job.verdict),
      age: (job) => -Date.parse(job.created_at),
    });
    return (
      <div className="card flush">
        <div className="toolbar">
          <SearchBox label="Search assessments" />
          <Filter name="verdict" label="Verdict" options={VERDICT_OPTIONS} />
        </div>
        {rows.length ? (
          <Table label="Assessments" columns={COLUMNS} rows={rows} sorting={sorting} />
        ) : (
          <NoMatch />
        )}
        <LoadOlder query={query} loaded={jobs.length} />
      </div>
    );
  };
  return (
    <Page
      title="Assessments"
      lead="Each asks whether one advisory affects one code base."
      actions={start}
    >
      {triages.data && <Triages of={triages.data.items} />}
      <Loaded query={query}>{list}</Loaded>
    </Page>
  );
}
