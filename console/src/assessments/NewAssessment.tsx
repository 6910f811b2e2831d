import { useMutation } from "@tanstack/react-query";
import { useNavigate, useSearchParams } from "react-router";
import { type Schemas, api, ok } from "../api/client";
import { Field, Form, SegmentedControl, type FieldReader, splitList } from "../ui/Form";
import { Page } from "../ui/Page";
import { SubmitButton } from "../ui/actions";
import { useUrlState } from "../ui/urlState";
import { ErrorNotice, Loaded } from "../ui/states";
import { SourceFields } from "./SourceFields";
import { type JobRequest, BREADCRUMBS, requestOf, useJob } from "./jobs";

/** `?like=` names a job whose request fills the form. */
export function NewAssessment() {
  const like = useSearchParams()[0].get("like");
  return like ? <PrefilledForm id={like} /> : <AssessmentForm like="" earlier={{}} />;
}

function PrefilledForm({ id }: { id: string }) {
  return (
    <Loaded query={useJob(id)}>
      {(job) => <AssessmentForm key={id} like={id} earlier={requestOf(job)} />}
    </Loaded>
  );
}

function AssessmentForm({ like, earlier }: { like: string; earlier: JobRequest }) {
  const navigate = useNavigate();
  const given = {
    component: earlier.component_name?.trim(),
    folder: earlier.focus_path,
    commit: earlier.source_commit,
    ...(Object.fromEntries(useSearchParams()[0]) as { vuln?: string }),
  };
  const { project_versions: versions, cvss_vector: vector, user_guidance: guidance } = earlier;
  // eslint-disable-next-line @typescript-eslint/no-deprecated -- older callers still send it
  const releases = (versions?.length ? versions : earlier.affected_product_versions)?.join(", ");
  const [scope, setScope] = useUrlState("scope", "one");
  const triage = scope === "all";
  const start = useMutation({
    mutationFn: async (field: FieldReader) => {
      // The form has no fields for these. Reuse them only for the same component and advisory.
      const { assessment_scope, dependency_paths, model, project_name } = earlier;
      const isSame = field("component") === given.component && field("vuln") === given.vuln;
      const body = {
        ...(isSame && { assessment_scope, dependency_paths, model, project_name }),
        component_name: field("component") ?? "",
        focus_path: field("folder"),
        source_commit: field("commit")?.toLowerCase(),
        vuln_id: field("vuln"),
        project_versions: splitList(field("releases")),
        cvss_vector: field("vector"),
        user_guidance: field("guidance"),
      } satisfies JobRequest;
      if (triage) return `/triage/${(await ok(api.POST("/triages", { body }))).id}`;
      return `/assessments/${((await ok(api.POST("/assess", { body }))) as Schemas["Submitted"]).job_id}`;
    },
    onSuccess: (page) => navigate(page),
  });
  return (
    <Page
      title="New assessment"
      breadcrumbs={BREADCRUMBS}
      lead="Find out whether a code base is really affected, and see the proof."
      narrow
    >
      <Form className="card" draft={`new assessment like ${like}/`} onSubmit={start.mutateAsync}>
        <SegmentedControl
          label="What to assess"
          options={{ one: "One advisory", all: "Every advisory of a component" }}
          value={scope}
          onChange={setScope}
        />
        {!triage && (
          <Field label="Advisory" hint="A CVE, GHSA, GO, PYSEC or RUSTSEC id.">
            <input name="vuln" required defaultValue={given.vuln} />
          </Field>
        )}
        <SourceFields defaults={given} />
        <details open={[releases, vector, guidance].some(Boolean)}>
          <summary>More options</summary>
          <div className="form">
            <Field label="Releases" optional hint="Your product's versions, like 2.4.0, 2.5.1.">
              <input name="releases" defaultValue={releases} />
            </Field>
            {!triage && (
              <Field label="CVSS vector" optional hint="Rescored in place of the advisory's.">
                <input name="vector" defaultValue={vector ?? ""} />
              </Field>
            )}
            <Field label="Guidance" optional hint="Context for the model's review; never evidence.">
              <textarea name="guidance" rows={3} defaultValue={guidance ?? ""} />
            </Field>
          </div>
        </details>
        <ErrorNotice of={start} />
        <div className="row">
          <SubmitButton busy={start.isPending}>
            {triage ? "Start the triage" : "Assess"}
          </SubmitButton>
        </div>
      </Form>
    </Page>
  );
}
