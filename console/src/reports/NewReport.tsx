import { useMutation } from "@tanstack/react-query";
import { FileCheck, Plus, Square, Upload } from "lucide-react";
import { useRef } from "react";
import { useNavigate } from "react-router";
import { type Schemas, api, ok } from "../api/client";
import { useHasModel } from "../api/service";
import { SourceFields } from "../assessments/SourceFields";
import { FindingFields, typedFinding } from "../findings/FindingFields";
import { Field, Form, Segments, type Typed } from "../ui/Form";
import { Page } from "../ui/Page";
import { SubmitButton } from "../ui/actions";
import { useAddressState } from "../ui/address";
import { discardDrafts, useDraft } from "../ui/drafts";
import { Failure, NeedsModel } from "../ui/states";
import { typedTarget } from "./Target";
import { importFindings, uploadPdf } from "./upload";

const DOORS = { import: "Scanner report", pdf: "PDF report", manual: "Type it in" };
const DRAFT = "new report/";

export function NewReport() {
  const [chosen, setDoor] = useAddressState("from", "import");
  const door = Object.hasOwn(DOORS, chosen) ? (chosen as keyof typeof DOORS) : "import";
  return (
    <Page
      title="Add a report"
      trail={[{ to: "/", label: "Overview" }]}
      lead="Bring findings in, then retest each against the code."
      narrow
    >
      <Segments
        label="Where the findings come from"
        options={DOORS}
        value={door}
        onChange={setDoor}
      />
      <ReportForm key={door} door={door} />
    </Page>
  );
}

function ReportForm({ door }: { door: keyof typeof DOORS }) {
  const navigate = useNavigate();
  const hasModel = useHasModel();
  const [file, setFile] = useDraft<File>(`${DRAFT}${door} file`, true);
  const [slots = [0], setSlots] = useDraft<number[]>(`${DRAFT}slots`);
  const stopper = useRef<AbortController>(null);
  const add = useMutation({
    mutationFn: async (typed: Typed): Promise<Schemas["Imported"]> => {
      const [name, target, enrich] = [typed("name"), typedTarget(typed), Boolean(typed("enrich"))];
      if (!file) {
        const findings = slots.map((slot) => typedFinding(typed, `${slot}.`));
        return ok(
          api.POST("/api/reports/manual", { body: { name: name ?? "", target, findings, enrich } }),
        );
      }
      stopper.current = new AbortController();
      const upload = { file, name, target, signal: stopper.current.signal };
      if (door !== "pdf") return importFindings(upload, enrich);
      return { report: await uploadPdf(upload), enrichment: null };
    },
    onSuccess: ({ report, enrichment }) => navigate(`/reports/${report.id}`, { state: enrichment }),
  });
  const lacksModel = door === "pdf" && hasModel === false;
  return (
    <Form className="card" draft={DRAFT} onSubmit={add.mutateAsync}>
      {lacksModel && <NeedsModel>A model reads the findings out of a PDF.</NeedsModel>}
      {door !== "manual" && (
        <label className="drop">
          {file ? <FileCheck /> : <Upload />}
          <strong>{file?.name ?? "Drop a file here, or choose one"}</strong>
          <small>
            {door === "pdf"
              ? "A penetration test or audit report, with selectable text"
              : "JSON from DefectDojo, Dependency-Track, Trivy, Grype or osv-scanner"}
          </small>
          <input
            type="file"
            required={!file}
            onChange={({ target }) => setFile(target.files?.[0])}
          />
        </label>
      )}
      <Field label="Report's name" optional={door !== "manual"}>
        <input name="name" required={door === "manual"} placeholder={file?.name} />
      </Field>
      <SourceFields optional anyRevision />
      {door === "manual" && <Slots slots={slots} onChange={setSlots} />}
      {door !== "pdf" && (
        <label className="check">
          <input type="checkbox" role="switch" name="enrich" disabled={!hasModel} />
          <span>
            Enrich with the model
            <small>
              {hasModel
                ? "One call for each finding fills in missing CVSS and ATT&CK values, marked as inferred."
                : "It fills in missing CVSS and ATT&CK values, once a model is chosen in the settings."}
            </small>
          </span>
        </label>
      )}
      {add.error?.name !== "AbortError" && <Failure of={add} />}
      <div className="row">
        <SubmitButton busy={add.isPending} disabled={lacksModel}>
          {{ import: "Import", pdf: "Upload", manual: "Create the report" }[door]}
        </SubmitButton>
        {add.isPending && file && (
          <button type="button" className="button" onClick={() => stopper.current?.abort()}>
            <Square /> Stop
          </button>
        )}
      </div>
    </Form>
  );
}

function Slots({ slots, onChange }: { slots: number[]; onChange: (slots: number[]) => void }) {
  return (
    <>
      {slots.map((slot, index) => (
        <fieldset key={slot} className="form">
          <legend>Finding {index + 1}</legend>
          <FindingFields prefix={`${slot}.`} />
          {slots.length > 1 && (
            <div className="row">
              <button
                type="button"
                className="button"
                onClick={() => {
                  discardDrafts(`${DRAFT}${slot}.`);
                  onChange(slots.toSpliced(index, 1));
                }}
              >
                Remove this finding
              </button>
            </div>
          )}
        </fieldset>
      ))}
      <div className="row">
        <button
          type="button"
          className="button"
          onClick={() => onChange([...slots, Math.max(...slots) + 1])}
        >
          <Plus /> Add another finding
        </button>
      </div>
    </>
  );
}
