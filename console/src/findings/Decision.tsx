import { useMutation } from "@tanstack/react-query";
import { type Schemas, api, ok } from "../api/client";
import { identity } from "../api/credentials";
import { Field, Form, Options, SegmentedControl, type FieldReader } from "../ui/Form";
import { SaveError, saveGuards } from "../ui/SaveError";
import { Card } from "../ui/Page";
import { SubmitButton } from "../ui/actions";
import { useDraft } from "../ui/drafts";
import { Notice } from "../ui/states";
import { OUTCOMES } from "./statusBadges";
import { lastEvent, findingParams, useStageFinding } from "./queries";

const VERDICTS: Record<Schemas["FindingVerdict"], string> = {
  still_open: OUTCOMES.still_open.label,
  not_affected: OUTCOMES.not_affected.label,
  fixed: OUTCOMES.fixed.label,
  inconclusive: OUTCOMES.inconclusive.label,
};

const JUSTIFICATIONS: Record<Schemas["VexJustification"], string> = {
  code_not_present: "The vulnerable code is not present",
  code_not_reachable: "The vulnerable code is not reachable",
  requires_configuration: "It needs a configuration that is not used",
  requires_dependency: "It needs a dependency that is not there",
  requires_environment: "It needs another environment",
  protected_by_compiler: "The compiler protects against it",
  protected_at_runtime: "The runtime protects against it",
  protected_at_perimeter: "The perimeter protects against it",
  protected_by_mitigating_control: "A control mitigates it",
};

interface Draft {
  verdict: Schemas["FindingVerdict"];
  justification: string;
  reason: string;
  /** The number of the finding's last event when the draft was started. */
  seen: number;
}

export function Decision() {
  const finding = useStageFinding();
  const { id, decision, result, proposed } = finding;
  const proposal = proposed ? result?.proposal : undefined;
  // Once a draft exists, a retest that finishes no longer changes the form.
  const [draft, setDraft] = useDraft<Draft>(`${id}/decision/`);
  const shown = draft ?? {
    verdict: (decision ?? proposal ?? result)?.verdict ?? "still_open",
    justification: (decision ?? proposal)?.justification ?? "",
    reason: "",
    seen: lastEvent(finding),
  };
  const { verdict } = shown;
  const change = (part: Partial<Draft>) => setDraft({ ...shown, ...part });
  const decide = useMutation({
    mutationFn: (field: FieldReader) => {
      identity.set({ name: field("name") ?? "" });
      const justification = field("justification") as Schemas["VexJustification"] | undefined;
      const body = { verdict, justification, reason: field("reason") ?? "" };
      const params = {
        path: { finding_id: id },
        query: saveGuards(field, shown.seen, lastEvent(finding)),
      };
      return ok(api.POST("/api/findings/{finding_id}/decision", { params, body }));
    },
    onSuccess: () => scrollTo({ top: 0 }),
  });
  const withdraw = useMutation({
    mutationFn: () => ok(api.DELETE("/api/findings/{finding_id}/decision", findingParams(id))),
  });
  return (
    <Card
      title="Decide"
      aside={<small>Your decision overrides the retest, whose result is kept</small>}
    >
      {proposal && (
        <Notice tone="model">
          The model proposes <strong>{VERDICTS[proposal.verdict]}</strong>. That counts only once
          you record it here.
        </Notice>
      )}
      <Form draft={`${id}/decision/`} onSubmit={decide.mutateAsync}>
        <SegmentedControl
          label="Your verdict"
          options={VERDICTS}
          value={verdict}
          onChange={(verdict) => change({ verdict })}
        />
        {verdict === "not_affected" && (
          <Field label="Justification">
            <select
              name="justification"
              required
              value={shown.justification}
              onChange={({ target }) => change({ justification: target.value })}
            >
              <Options of={{ "": "Choose one", ...JUSTIFICATIONS }} />
            </select>
          </Field>
        )}
        <Field label="Reason" hint="It is recorded in the audit trail and in VEX.">
          <textarea
            name="reason"
            rows={2}
            required
            value={shown.reason}
            onChange={({ target }) => change({ reason: target.value })}
          />
        </Field>
        <Field label="Your name" optional>
          <input name="name" autoComplete="name" defaultValue={identity.get().name} />
        </Field>
        <div className="row">
          <SubmitButton busy={decide.isPending}>Record the decision</SubmitButton>
          {decision && (
            <button type="button" className="button" onClick={() => withdraw.mutate()}>
              Withdraw the decision
            </button>
          )}
        </div>
        <SaveError
          of={{ error: decide.error ?? withdraw.error }}
          isStale={shown.seen < lastEvent(finding)}
        />
      </Form>
    </Card>
  );
}
