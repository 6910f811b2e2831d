import { useMutation } from "@tanstack/react-query";
import { ArrowRight, Pencil } from "lucide-react";
import { Link } from "react-router";
import { api, ok } from "../api/client";
import { Form, type FieldReader } from "../ui/Form";
import { SaveError, saveGuards } from "../ui/SaveError";
import { Card, Facts } from "../ui/Page";
import { SubmitButton } from "../ui/actions";
import { Inferred, Score } from "../ui/badges";
import { discardDrafts, useDraft } from "../ui/drafts";
import { FindingFields, textSections, findingFromForm } from "./FindingFields";
import { Versions } from "./Versions";
import { Severity, packageLabel } from "./statusBadges";
import { lastEvent, useStageFinding } from "./queries";

export function Extract() {
  const finding = useStageFinding();
  const { content } = finding;
  const { cvss, attack } = content;
  // The finding's last event when the editor was opened.
  const [seen, setSeen] = useDraft<number>(`${finding.id}/edit/`);
  const prose = textSections(content);
  return (
    <div className="columns">
      {seen !== undefined ? (
        <Editor key={seen} seen={seen} onMerge={() => setSeen(lastEvent(finding))} />
      ) : (
        <Card
          title="What was found"
          aside={
            <button className="button" onClick={() => setSeen(lastEvent(finding))}>
              <Pencil /> Edit
            </button>
          }
        >
          {prose.length === 0 && <p className="muted">The report has no description of it.</p>}
          <ul className="items">
            {prose.map(([label, text]) => (
              <li key={label}>
                <h3>{label}</h3>
                <p className="prose">{text}</p>
              </li>
            ))}
          </ul>
          <div className="row">
            <Link className="button primary" to={finding.advisory ? "../retest" : "../goal"}>
              {finding.advisory ? "Go to the retest" : "Set a goal"} <ArrowRight />
            </Link>
          </div>
        </Card>
      )}
      <div className="stack">
        <Card title="Classification">
          <Facts
            of={{
              Severity: <Severity of={content.severity} />,
              Advisories: content.vuln_ids.join(", "),
              Package: packageLabel(finding),
              CVSS: cvss && (
                <>
                  <Score of={cvss.score} /> {cvss.inferred && <Inferred />}
                  <div>
                    <code className="vector">{cvss.vector}</code>
                  </div>
                </>
              ),
              "ATT&CK": attack && (
                <>
                  {attack.techniques.join(", ")} {attack.inferred && <Inferred />}
                </>
              ),
              Weakness: content.cwes.map((cwe) => `CWE-${cwe}`).join(", "),
              Locations: content.locations.length > 0 && (
                <code className="prose">{content.locations.join("\n")}</code>
              ),
            }}
          />
        </Card>
        <Versions of={finding.versions} />
      </div>
    </div>
  );
}

/** Only edited fields are drafts, so remounting the editor merges in another person's changes. */
function Editor({ seen, onMerge }: { seen: number; onMerge: () => void }) {
  const finding = useStageFinding();
  const { id, content } = finding;
  const draft = `${id}/edit/`;
  const edit = useMutation({
    mutationFn: (field: FieldReader) =>
      ok(
        api.PUT("/api/findings/{finding_id}", {
          params: { path: { finding_id: id }, query: saveGuards(field, seen, seen) },
          body: findingFromForm(field, "", content),
        }),
      ),
  });
  return (
    <Form className="card" draft={draft} onSubmit={edit.mutateAsync}>
      <FindingFields of={content} />
      <div className="row">
        <SubmitButton busy={edit.isPending}>Save as a new version</SubmitButton>
        <button type="button" className="button" onClick={() => discardDrafts(draft)}>
          Discard
        </button>
      </div>
      <SaveError of={edit} isStale={seen < lastEvent(finding)} onMerge={onMerge} />
    </Form>
  );
}
