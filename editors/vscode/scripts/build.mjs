// Fills dist/ with the extension, the chat view's script, and the server with its installer.

import { execFileSync } from "node:child_process";
import { copyFileSync, cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const python = process.env.PYTHON ?? (process.platform === "win32" ? "py" : "python3");

rmSync("dist", { recursive: true, force: true });
const extension = await build({
  entryPoints: ["src/extension.ts"],
  outfile: "dist/extension.js",
  platform: "node",
  external: ["vscode"],
  bundle: true,
  minify: true,
  metafile: true,
});
const page = await build({
  entryPoints: ["webview/chat.ts"],
  outfile: "dist/chat.js",
  bundle: true,
  minify: true,
  metafile: true,
});
execFileSync(python, ["-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir=dist", "../.."], {
  stdio: "inherit",
});
copyFileSync("../../install.py", "dist/install.py");
cpSync("../../installer", "dist/installer", {
  recursive: true,
  filter: (path) => !path.endsWith("__pycache__"),
});
copyFileSync("../../LICENSE", "dist/LICENSE.txt");
const bundled = Object.keys({ ...extension.metafile.inputs, ...page.metafile.inputs });
writeFileSync("dist/THIRD-PARTY.txt", licencesOf(bundled));

function licencesOf(sources) {
  const packages = sources.flatMap((path) => /.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
  return [...new Set(packages)]
    .flatMap((folder) =>
      readdirSync(folder)
        .filter((name) => /^licen[cs]e/i.test(name))
        .map((name) => `${folder}\n\n${readFileSync(`${folder}/${name}`, "utf8")}`),
    )
    .join("\n\n");
}
