// The half that runs in dsh's server. It only translates between dsh and the `rewind` program.
import { Capture } from "./capture.js";
import { Program } from "./program.js";
import { serveWeb } from "./web.js";

/**
 * @param {DshContext} ctx
 * @param {BundleConfig | null} [config]
 */
export function apply(ctx, config) {
  const program = new Program(config ?? {});
  ctx.effect(() => () => program.close());
  const capture = new Capture(ctx, program);
  capture.listen();
  ctx.inject(
    ["connection", "sessionController", "workspaceController", "workspaceRegistry", "agents"],
    (web) => serveWeb(web, program, capture),
  );
}
