import type { Schemas } from "../api/client";
import { Field, Options, type FieldReader, splitList } from "../ui/Form";
import { SEVERITY_OPTIONS } from "./statusBadges";

type Content = Schemas["FindingContent"];

const TEXT_FIELDS = {
  description: "Description",
  impact: "Impact",
  steps: "Steps to reproduce",
  remediation: "Remediation",
} as const;

const ESTIMATE = "The model's estimate. It stays marked as one unless you change it.";

/** A finding's fields. Several findings can share a form if each has its own `prefix`. */
export function FindingFields({ prefix = "", of }: { prefix?: string; of?: Content }) {
  const [cvss, attack] = [of?.cvss, of?.attack];
  const field = (name: string, value?: string | number | null) => ({
    name: prefix + name,
    defaultValue: value ?? "",
  });
  return (
    <>
      <Field label="Title">
        <input {...field("title", of?.title)} required />
      </Field>
      <div className="pair">
        <Field label="Severity">
          <select {...field("severity", of?.severity ?? "unknown")}>
            <Options of={SEVERITY_OPTIONS} />
          </select>
        </Field>
        <Field label="Advisory ids" optional hint="With one, a retest needs no model.">
          <input {...field("ids", of?.vuln_ids.join(", "))} />
        </Field>
      </div>
      <Field label={TEXT_FIELDS.description} optional>
        <textarea {...field("description", of?.description)} rows={3} />
      </Field>
      <div className="pair">
        <Field label="CVSS vector" optional hint={cvss?.inferred && ESTIMATE}>
          <input {...field("vector", cvss?.vector)} />
        </Field>
        <Field label="CVSS score" optional>
          <input {...field("score", cvss?.score)} type="number" min={0} max={10} step="any" />
        </Field>
      </div>
      <Field
        label="ATT&CK techniques"
        optional
        hint={attack?.inferred ? ESTIMATE : "Like T1190, T1059.007."}
      >
        <input {...field("attack", attack?.techniques.join(", "))} />
      </Field>
      <details>
        <summary>More fields</summary>
        <div className="form">
          <div className="pair">
            <Field label="Package">
              <input {...field("package", of?.package?.name)} />
            </Field>
            <Field label="Version">
              <input {...field("version", of?.package?.version)} />
            </Field>
          </div>
          <Field label="CWEs" hint="Like CWE-79, CWE-89.">
            <input {...field("cwes", of?.cwes.join(", "))} pattern="([Cc][Ww][Ee]-?|[0-9,; ])*" />
          </Field>
          <Field label="Locations" hint="Files or addresses, one on each line.">
            <textarea {...field("locations", of?.locations.join("\n"))} rows={2} />
          </Field>
          {(["impact", "steps", "remediation"] as const).map((name) => (
            <Field key={name} label={TEXT_FIELDS[name]}>
              <textarea {...field(name, of?.[name])} rows={2} />
            </Field>
          ))}
        </div>
      </details>
    </>
  );
}

export function findingFromForm(
  form: FieldReader,
  prefix = "",
  before?: Content,
): Schemas["FindingInput"] {
  const field: FieldReader = (name) => form(prefix + name);
  const [name, version, score] = [field("package"), field("version"), field("score")];
  const old = before?.package;
  const isSame = old?.name === name && (old?.version ?? undefined) === version;
  return {
    title: field("title") ?? "",
    severity: field("severity"),
    description: field("description"),
    impact: field("impact"),
    steps: field("steps"),
    remediation: field("remediation"),
    vuln_ids: splitList(field("ids")),
    package:
      (name ?? version)
        ? { name: name ?? "", version: version ?? null, purl: (isSame && old?.purl) || null }
        : null,
    cwes: field("cwes")?.match(/\d+/g)?.map(Number),
    locations: field("locations")?.split(/\s*\n\s*/),
    cvss_vector: field("vector"),
    cvss_score: score ? Number(score) : undefined,
    attack_techniques: splitList(field("attack")),
  };
}

export function textSections(content: Content): [string, string][] {
  const names = Object.keys(TEXT_FIELDS) as (keyof typeof TEXT_FIELDS)[];
  return names.filter((name) => content[name]).map((name) => [TEXT_FIELDS[name], content[name]]);
}
