import type { Schemas } from "../api/client";
import { Field, Options, type Typed, listed } from "../ui/Form";
import { SEVERITY_OPTIONS } from "./looks";

type Content = Schemas["FindingContent"];

const PROSE = {
  description: "Description",
  impact: "Impact",
  steps: "Steps to reproduce",
  remediation: "Remediation",
} as const;

const ESTIMATE = "The model's estimate. It stays marked as one unless you change it.";

/** Several can share a form, each under its own prefix. */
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
      <Field label={PROSE.description} optional>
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
            <Field key={name} label={PROSE[name]}>
              <textarea {...field(name, of?.[name])} rows={2} />
            </Field>
          ))}
        </div>
      </details>
    </>
  );
}

export function typedFinding(form: Typed, prefix = "", before?: Content): Schemas["FindingInput"] {
  const typed: Typed = (name) => form(prefix + name);
  const [name, version, score] = [typed("package"), typed("version"), typed("score")];
  const old = before?.package;
  const isSame = old?.name === name && (old?.version ?? undefined) === version;
  return {
    title: typed("title") ?? "",
    severity: typed("severity"),
    description: typed("description"),
    impact: typed("impact"),
    steps: typed("steps"),
    remediation: typed("remediation"),
    vuln_ids: listed(typed("ids")),
    package:
      (name ?? version)
        ? { name: name ?? "", version: version ?? null, purl: (isSame && old?.purl) || null }
        : null,
    cwes: typed("cwes")?.match(/\d+/g)?.map(Number),
    locations: typed("locations")?.split(/\s*\n\s*/),
    cvss_vector: typed("vector"),
    cvss_score: score ? Number(score) : undefined,
    attack_techniques: listed(typed("attack")),
  };
}

export function proseOf(content: Content): [string, string][] {
  const names = Object.keys(PROSE) as (keyof typeof PROSE)[];
  return names.filter((name) => content[name]).map((name) => [PROSE[name], content[name]]);
}
