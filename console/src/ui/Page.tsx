import { ChevronRight } from "lucide-react";
import { type ReactNode, useId } from "react";
import { Link } from "react-router";

export interface Breadcrumb {
  to: string;
  label: string;
}

export function Page(props: {
  title: string;
  breadcrumbs?: Breadcrumb[];
  lead?: ReactNode;
  actions?: ReactNode;
  narrow?: boolean;
  children: ReactNode;
}) {
  return (
    <div className={props.narrow ? "page narrow" : "page"}>
      <title>{`${props.title} · Agentyzer`}</title>
      <div className="page-head">
        <div>
          {props.breadcrumbs && (
            <nav aria-label="Breadcrumb" className="breadcrumbs">
              {props.breadcrumbs.map(({ to, label }) => (
                <Link key={to} to={to}>
                  <span className="clip">{label}</span> <ChevronRight />
                </Link>
              ))}
            </nav>
          )}
          <h1>{props.title}</h1>
          {props.lead && <div className="lead">{props.lead}</div>}
        </div>
        {props.actions && <div className="row">{props.actions}</div>}
      </div>
      {props.children}
    </div>
  );
}

export function Card(props: {
  title: string;
  aside?: ReactNode;
  className?: string;
  children: ReactNode;
}) {
  const id = useId();
  return (
    <section className={`card ${props.className ?? ""}`} aria-labelledby={id}>
      <div className="card-head">
        <h2 id={id}>{props.title}</h2>
        {props.aside}
      </div>
      {props.children}
    </section>
  );
}

/** Labelled values; those without a value are left out. */
export function Facts({ of }: { of: Record<string, ReactNode> }) {
  return (
    <dl className="facts">
      {Object.entries(of)
        .filter(([, value]) => Boolean(value) || value === 0)
        .map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
