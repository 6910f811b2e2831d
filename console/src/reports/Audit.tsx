import { useMutation } from "@tanstack/react-query";
import { Download, ListChecks } from "lucide-react";
import { Link } from "react-router";
import { api, ok } from "../api/client";
import { Card } from "../ui/Page";
import { save } from "../ui/actions";
import { ErrorNotice, Notice, Spinner } from "../ui/states";
import { countOf, humanize } from "../ui/format";

export function Audit() {
  const audit = useMutation({
    mutationFn: () => ok(api.GET("/api/audit")),
    meta: { readOnly: true },
  });
  const download = useMutation({
    mutationFn: async () =>
      save("agentyzer-export.json", await ok(api.GET("/api/export", { parseAs: "blob" }))),
    meta: { readOnly: true },
  });
  const found = audit.data;
  return (
    <Card
      title="Audit"
      aside={
        <div className="row">
          <button className="button" disabled={audit.isPending} onClick={() => audit.mutate()}>
            {audit.isPending ? <Spinner /> : <ListChecks />} Check every verdict against the trail
          </button>
          <button
            className="button"
            disabled={download.isPending}
            onClick={() => download.mutate()}
          >
            <Download /> Export everything
          </button>
        </div>
      }
    >
      <ErrorNotice of={{ error: audit.error ?? download.error }} />
      {found && (
        <Notice tone={found.discrepancies.length ? "warn" : "good"}>
          {found.reproduced} of {countOf(found.total, "verdict")} derived again from the trail.
          <ul>
            {found.discrepancies
              .slice(0, 100)
              .map(({ kind, detail, finding_id, report_id }, index) => (
                <li key={index}>
                  <Link to={finding_id ? `/findings/${finding_id}` : `/reports/${report_id}`}>
                    {humanize(kind)}
                  </Link>
                  : {detail}
                </li>
              ))}
            {found.discrepancies.length > 100 && (
              <li>And {found.discrepancies.length - 100} more.</li>
            )}
          </ul>
        </Notice>
      )}
    </Card>
  );
}
