import { Link } from "react-router";
import type { Tone } from "./badges";

export interface ChartValue {
  label: string;
  value: number;
  tone: Tone;
  note?: string;
  to?: string;
}

/** Draws each step as a fraction of the first. */
export function Funnel({ steps }: { steps: ChartValue[] }) {
  const whole = Math.max(steps[0]?.value ?? 0, 1);
  const height = (step?: ChartValue) => (step?.value ? Math.max((100 * step.value) / whole, 3) : 0);
  return (
    <ol className="funnel">
      {steps.map((step, index) => {
        const [here, next] = [height(step), height(steps[index + 1] ?? step)];
        const [from, to] = [100 - here, 100 - next];
        return (
          <li key={step.label} className={step.tone}>
            {step.to ? <Link to={step.to}>{step.label}</Link> : <span>{step.label}</span>}
            <strong>{step.value.toLocaleString("en")}</strong>
            <small>{step.note}</small>
            <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden>
              <path d={`M0 ${from}H60C80 ${from} 80 ${to} 100 ${to}V100H0Z`} />
            </svg>
          </li>
        );
      })}
    </ol>
  );
}

/** A stacked bar. */
export function StackedBar({ shares }: { shares: ChartValue[] }) {
  const present = shares.filter(({ value }) => value > 0);
  const label = present.map(({ label, value }) => `${value} ${label}`).join(", ") || "Nothing";
  return (
    <div className="meter" role="img" aria-label={label} title={label}>
      {present.map(({ label, value, tone }) => (
        <span key={label} className={tone} style={{ flexGrow: value }} />
      ))}
    </div>
  );
}

export function BarChart({ shares }: { shares: ChartValue[] }) {
  const most = Math.max(1, ...shares.map(({ value }) => value));
  return (
    <ul className="bars">
      {shares.map(({ label, value, tone, to }) => (
        <li key={label} className={tone}>
          {to ? <Link to={to}>{label}</Link> : <span>{label}</span>}
          <div>
            <span style={{ width: `${(100 * value) / most}%` }} />
          </div>
          <strong>{value.toLocaleString("en")}</strong>
        </li>
      ))}
    </ul>
  );
}
