// The host half. It only translates between dsh and the `rewind` program.
import { capture } from "./capture.js";
import { createProgram } from "./program.js";
import { serveWeb } from "./web.js";

export function apply(ctx, config = {}) {
  const program = createProgram(config ?? {});
  ctx.effect(() => program.close);
  const isBusy = capture(ctx, program);
  ctx.inject(["connection", "sessionController", "workspaceController", "workspaceRegistry", "agents"], (web) =>
    serveWeb(web, program, isBusy),
  );
}
