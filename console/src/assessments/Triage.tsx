import { useQuery } from "@tanstack/react-query";
import { ArrowRight, CircleDashed, ShieldCheck } from "lucide-react";
import { type Schemas, api, ok } from "../api/client";
import { Gaps } from "../result/evidence";
import { Funnel } from "../ui/Funnel";
import { Card, Page } from "../ui/Page";
import { type Column, RowTitle, Table } from "../ui/Table";
import { ALL_FORMATS, DownloadMenu } from "../ui/actions";
import { useAddressId, useAddressState } from "../ui/address";
import { Badge, LookBadge, Score, VERDICTS } from "../ui/badges";
import { Filter, NoMatch, SearchBox, mentions, sorted } from "../ui/filters";
import { Empty, Loaded } from "../ui/states";
import { Time, count } from "../ui/words";
import { VERDICT_OPTIONS, rank } from "./Assessments";
import { Progress } from "./Stages";
import { TRAIL, asked, ofJob, useJob } from "./jobs";

type Item = Schemas["WorkItem"];

/** A job surveys the component; a batch then assesses each advisory that it found. */
export function Triage() {
  const id = useAddressId();
  const job = useJob(id);
  const batch = useQuery({
    queryKey: ["triage", id],
    // Asking again starts nothing new, and tells how the batch stands.
    queryFn: () => ok(api.POST("/jobs/{job_id}/triage", ofJob(id))),
    enabled: job.data?.status === "completed",
    refetchInterval: ({ state }) => (state.data?.status === "running" ? 1000 : false),
  });
  const list = useQuery({
    queryKey: ["work-list", id],
    queryFn: () => ok(api.GET("/jobs/{job_id}/triage/view", ofJob(id))),
    enabled: batch.data?.status === "finished",
    staleTime: Infinity,
  });
  const report = (format: string) =>
    ok(
      api.GET("/jobs/{job_id}/triage", {
        params: { path: { job_id: id }, query: { format } },
        parseAs: "blob",
      }),
    );
  const ofBatch = ({ status, counts, entries }: Schemas["BatchReport"]) =>
    status === "finished" ? (
      <Loaded query={list}>{(list) => <WorkList list={list} entries={entries} />}</Loaded>
    ) : (
      <Card title="Assessing each advisory">
        <progress value={counts.total - counts.pending} max={counts.total} aria-label="Assessed" />
        <p className="muted" role="status">
          {counts.total - counts.pending} of {counts.total} done. This goes on if you leave the
          page.
        </p>
      </Card>
    );
  return (
    <Loaded query={job}>
      {(job) => (
        <Page
          title={`Triage of ${asked(job).component_name ?? ""}`}
          trail={TRAIL}
          lead={<Time at={job.created_at} />}
          actions={
            list.data && (
              <DownloadMenu name={list.data.project} formats={ALL_FORMATS} fetch={report} />
            )
          }
        >
          {job.status === "completed" ? (
            <Loaded query={batch}>{ofBatch}</Loaded>
          ) : (
            <Progress job={job} />
          )}
        </Page>
      )}
    </Loaded>
  );
}

function WorkList({
  list,
  entries,
}: {
  list: Schemas["WorkList"];
  entries: Schemas["BatchEntry"][];
}) {
  const { items, upgrades, gaps } = list;
  const checked = count(list.packages_checked ?? 0, "package");
  const tally = (holds: (item: Item) => boolean) => items.filter(holds).length;
  const absent = tally(({ grounds }) => grounds === "code_not_present");
  const open = tally(({ verdict }) => verdict !== "Not Affected");
  return (
    <>
      <Gaps gaps={gaps} title="More advisories may apply" />
      {items.length === 0 ? (
        <Empty
          Icon={gaps.length ? CircleDashed : ShieldCheck}
          title={`No advisory matches the ${checked} checked`}
        />
      ) : (
        <>
          <div className="card flush">
            <Funnel
              steps={[
                { label: "Alerts", value: items.length, tone: "neutral", note: `in ${checked}` },
                {
                  label: "Need action",
                  value: open,
                  tone: "warn",
                  note: `${items.length - open - absent} unreachable, ${absent} not present`,
                },
                {
                  label: "Affected",
                  value: tally(({ verdict }) => verdict === "Affected"),
                  tone: "danger",
                  note: "fix these first",
                },
              ]}
            />
          </div>
          {upgrades.length > 0 && (
            <Card title="The upgrades that fix the most">
              <ul className="upgrades">
                {upgrades.map(({ package: name, from, to, fixes }) => (
                  <li key={name + from}>
                    <strong>{name}</strong>
                    <code>
                      {from} <ArrowRight aria-label="to" role="img" /> {to}
                    </code>
                    <small title={fixes.join(", ")}>fixes {count(fixes.length, "alert")}</small>
                  </li>
                ))}
              </ul>
            </Card>
          )}
          <Alerts items={items} entries={entries} />
        </>
      )}
    </>
  );
}

function Alerts({ items, entries }: { items: Item[]; entries: Schemas["BatchEntry"][] }) {
  const [text] = useAddressState("q");
  const [verdict] = useAddressState("verdict");
  const sorting = useAddressState("sort");
  const pages = new Map(entries.map((it) => [it.vuln_id, `/assessments/${it.job_id ?? ""}`]));
  const columns: Column<Item>[] = [
    {
      title: "Alert",
      sort: "advisory",
      cell: (item) => (
        <RowTitle
          to={pages.get(item.vuln_id)}
          title={[item.vuln_id, item.title].filter(Boolean).join(" · ")}
          below={item.reason}
        />
      ),
    },
    {
      title: "Package",
      sort: "package",
      width: 13,
      minor: true,
      cell: (item) => <code>{item.package}</code>,
    },
    {
      title: "Score",
      sort: "score",
      width: 7.5,
      minor: true,
      cell: (item) => (
        <>
          <Score of={item.score} />{" "}
          {item.exploited && (
            <Badge tone="danger" title="Known to be exploited">
              KEV
            </Badge>
          )}
        </>
      ),
    },
    {
      title: "Verdict",
      sort: "verdict",
      width: 10.5,
      cell: (item) => <LookBadge look={VERDICTS[item.verdict]} />,
    },
  ];
  const matching = items.filter(
    (item) =>
      mentions(text, item.vuln_id, item.title, item.package, ...item.aliases) &&
      (!verdict || item.verdict === verdict),
  );
  const rows = sorted(matching, sorting[0], {
    advisory: (item) => item.vuln_id,
    package: (item) => item.package,
    score: (item) => -(item.score ?? -1),
    verdict: (item) => rank(item.verdict),
  });
  return (
    <div className="card flush">
      <div className="toolbar">
        <SearchBox label="Search alerts" />
        <Filter name="verdict" label="Verdict" options={VERDICT_OPTIONS} />
      </div>
      {rows.length ? (
        <Table label="Alerts" columns={columns} rows={rows} sorting={sorting} />
      ) : (
        <NoMatch />
      )}
    </div>
  );
}
