import { useMutation } from "@tanstack/react-query";
import { useNavigate, useSearchParams } from "react-router";
import { type Schemas, api, ok } from "../api/client";
import { Field, Form, Segments, type Typed, listed } from "../ui/Form";
import { Page } from "../ui/Page";
import { SubmitButton } from "../ui/actions";
import { useAddressState } from "../ui/address";
import { Failure, Loaded } from "../ui/states";
import { SourceFields } from "./SourceFields";
import { type Asked, TRAIL, asked, useJob } from "./jobs";

/** `?like=` names a job whose request fills the form. */
export function NewAssessment() {
  const like = useSearchParams()[0].get("like");
  return like ? <Like id={like} /> : <Ask like="" earlier={{}} />;
}

function Like({ id }: { id: string }) {
  return (
    <Loaded query={useJob(id)}>{(job) => <Ask key={id} like={id} earlier={asked(job)} />}</Loaded>
  );
}

function Ask({ like, earlier }: { like: string; earlier: Asked }) {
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
  const [scope, setScope] = useAddressState("scope", "one");
  const triage = scope === "all";
  const start = useMutation({
    mutationFn: async (typed: Typed) => {
      // The form has no fields for these, and they hold only for the same question.
      const { assessment_scope, dependency_paths, model, project_name } = earlier;
      const isSame = typed("component") === given.component && typed("vuln") === given.vuln;
      const body = {
        ...(isSame && { assessment_scope, dependency_paths, model, project_name }),
        component_name: typed("component") ?? "",
        focus_path: typed("folder"),
        source_commit: typed("commit")?.toLowerCase(),
        vuln_id: typed("vuln"),
        project_versions: listed(typed("releases")),
        cvss_vector: typed("vector"),
        user_guidance: typed("guidance"),
      } satisfies Asked;
      if (triage) return `/triage/${(await ok(api.POST("/triages", { body }))).id}`;
      return `/assessments/${((await ok(api.POST("/assess", { body }))) as Schemas["Submitted"]).job_id}`;
    },
    onSuccess: (page) => navigate(page),
  });
  return (
    <Page
      title="New assessment"
      trail={TRAIL}
      lead="Find out whether a code base is really affected, and see the proof."
      narrow
    >
      <Form className="card" draft={`new assessment like ${like}/`} onSubmit={start.mutateAsync}>
        <Segments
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
        <Failure of={start} />
        <div className="row">
          <SubmitButton busy={start.isPending}>
            {triage ? "Start the triage" : "Assess"}
          </SubmitButton>
        </div>
      </Form>
    </Page>
  );
}
