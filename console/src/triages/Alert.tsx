import { useQuery } from "@tanstack/react-query";
import { Link } from "react-router";
import { api, ok } from "../api/client";
import { BREADCRUMBS } from "../assessments/jobs";
import { ResultDetails } from "../result/ResultDetails";
import { Verdict } from "../result/Verdict";
import { Page } from "../ui/Page";
import { CopyButton } from "../ui/actions";
import { useRouteId, useUrlState } from "../ui/urlState";
import { Loaded } from "../ui/states";
import { useTriage } from "./queries";

/** One row of a work list: the proof for that version of the package alone. */
export function Alert() {
  const id = useRouteId();
  const [vuln_id] = useUrlState("vuln_id");
  const [name] = useUrlState("package");
  const [list] = useUrlState("list");
  const component = useTriage(id).data?.component ?? "";
  const params = { path: { triage_id: id }, query: { vuln_id, package: name } };
  const query = useQuery({
    queryKey: ["alert", params],
    queryFn: () => ok(api.GET("/triages/{triage_id}/alert", { params })),
  });
  return (
    <Loaded query={query}>
      {({ view, job_id }) => (
        <Page
          title={`${vuln_id} in ${name}`}
          breadcrumbs={[
            ...BREADCRUMBS,
            {
              to: `/triage/${id}?${new URLSearchParams(list).toString()}`,
              label: `Triage of ${component}`,
            },
          ]}
          lead={view.advisory?.title}
          actions={
            <>
              <CopyButton text={view.ticket}>Copy as ticket</CopyButton>
              {job_id && (
                <Link className="button" to={`/assessments/${job_id}`}>
                  The assessment of all copies
                </Link>
              )}
            </>
          }
        >
          <Verdict view={view} />
          <ResultDetails view={view} />
        </Page>
      )}
    </Loaded>
  );
}
