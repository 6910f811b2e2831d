import { MutationCache, QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { createBrowserRouter } from "react-router";
import { RouterProvider } from "react-router/dom";
import { ROOT, Refusal } from "./api/client";
import { routes } from "./routes";
import "./styles/index.css";

const queries: QueryClient = new QueryClient({
  // The server may be on loopback, so a browser that is offline can still reach it.
  defaultOptions: {
    queries: {
      networkMode: "always",
      retry: (failures, error) => failures < 2 && !(error instanceof Refusal && error.status < 500),
    },
    mutations: { networkMode: "always" },
  },
  // Almost any change moves a count on some other page.
  mutationCache: new MutationCache({
    onSuccess: (_data, _variables, _context, { meta }) => {
      if (meta?.readOnly) return;
      void queries.invalidateQueries({ refetchType: meta?.leavesPage ? "none" : "active" });
    },
    // Somebody else has changed what the page shows.
    onError: (error) => {
      if (error instanceof Refusal && error.status === 409) void queries.invalidateQueries();
    },
  }),
});

// The second click of a double click would start the same work again.
addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !(event.target as Element).closest("button.primary")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

document.querySelector("base")?.setAttribute("href", ROOT.href);
const router = createBrowserRouter(routes, { basename: ROOT.pathname });

createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={queries}>
      <RouterProvider router={router} />
    </QueryClientProvider>
  </StrictMode>,
);
