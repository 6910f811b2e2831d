import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { type Schemas, api, ok } from "../api/client";
import { SourceFields } from "../assessments/SourceFields";
import { Field, Form, type FieldReader } from "../ui/Form";
import { SaveError, saveGuards } from "../ui/SaveError";
import { Card } from "../ui/Page";
import { SubmitButton } from "../ui/actions";

/** A folder without a component is named after its last part. */
export function targetFromForm(field: FieldReader): Schemas["ReportTarget"] | undefined {
  const folder = field("folder");
  const component = field("component") ?? folder?.split(/[/\\]/).findLast(Boolean);
  if (!component && field("commit")) throw new Error("Name the component that has this revision.");
  return component ? { component, revision: field("commit"), focus_path: folder } : undefined;
}

export function TargetForm({ report, onDone }: { report: Schemas["Report"]; onDone?: () => void }) {
  const { id, target, last_event } = report;
  const [seen] = useState(last_event);
  const save = useMutation({
    mutationFn: (field: FieldReader) => {
      const body = { name: field("name"), target: targetFromForm(field) };
      const params = { path: { report_id: id }, query: saveGuards(field, seen, last_event) };
      return ok(api.PUT("/api/reports/{report_id}", { params, body }));
    },
    onSuccess: onDone,
  });
  return (
    <Card title="Which code is this report about?" aside={<small>Retests read this code</small>}>
      <Form draft={`${id}/target/`} onSubmit={save.mutateAsync}>
        <SourceFields
          anyRevision
          defaults={{
            component: target?.component,
            folder: target?.focus_path,
            commit: target?.revision,
          }}
        />
        {target && (
          <Field label="Report's name">
            <input name="name" defaultValue={report.name} />
          </Field>
        )}
        <div className="row">
          <SubmitButton busy={save.isPending}>Save</SubmitButton>
        </div>
        <SaveError of={save} isStale={seen < last_event} />
      </Form>
    </Card>
  );
}
