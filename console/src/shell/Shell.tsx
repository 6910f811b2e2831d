import {
  BookOpen,
  LayoutDashboard,
  ListChecks,
  MessageSquare,
  Settings,
  Waypoints,
} from "lucide-react";
import { useRef } from "react";
import { Link, NavLink, Outlet, ScrollRestoration } from "react-router";
import { Refusal } from "../api/client";
import { tokenRefused } from "../api/credentials";
import { useService } from "../api/service";
import { useStore } from "../ui/store";
import { TokenPrompt } from "./TokenPrompt";
import logo from "./logo.svg";
import "./preferences";

const SECTIONS = [
  { to: "/", label: "Overview", Icon: LayoutDashboard },
  { to: "/findings", label: "Findings", Icon: ListChecks },
  { to: "/assessments", label: "Assessments", Icon: Waypoints },
  { to: "/chat", label: "Chat", Icon: MessageSquare },
  { to: "/settings", label: "Settings", Icon: Settings },
];

/** The page stays behind the prompt for a token, with whatever was typed into it. */
export function Shell() {
  const isRefused = useStore(tokenRefused);
  return (
    <>
      {isRefused && <TokenPrompt />}
      <div hidden={isRefused}>
        <Frame />
      </div>
    </>
  );
}

function Frame() {
  const service = useService();
  const main = useRef<HTMLElement>(null);
  const isLockedOut =
    !service.data && service.error instanceof Refusal && service.error.status === 401;
  return (
    <div className="shell">
      <button className="button skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <header className="sidebar">
        <Link to="/" className="brand">
          <img src={logo} alt="" width={26} height={26} />
          <span>Agentyzer</span>
        </Link>
        <nav aria-label="Sections">
          {SECTIONS.map(({ to, label, Icon }) => (
            <NavLink key={to} to={to} end={to === "/"}>
              <Icon />
              <span>{label}</span>
            </NavLink>
          ))}
        </nav>
        <div className="sidebar-foot">
          {service.data && (
            <Link to="/settings">
              <span className={`dot ${modelTone(service.data.model, service.data.llm.healthy)}`} />
              <span className="clip">{service.data.model ?? "No model"}</span>
            </Link>
          )}
          <a href="docs">
            <BookOpen /> API reference
          </a>
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        {/* One refused request is enough to ask for the token. */}
        {!service.isPending && !isLockedOut && <Outlet />}
      </main>
      <ScrollRestoration getKey={({ pathname }) => pathname} />
    </div>
  );
}

function modelTone(model?: string | null, healthy?: boolean | null) {
  if (!model) return "neutral";
  return healthy === false ? "danger" : "good";
}
