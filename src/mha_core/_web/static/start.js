// The kernel's worker takes this module for Pyodide. It gives a Pyodide that holds the course.
const here = (path) => new URL(path, import.meta.url).href;

async function fetched(path, options) {
  const response = await fetch(here(path), options);
  if (!response.ok) throw new Error(`${response.url} gave status ${response.status}`);
  return response;
}

export async function loadPyodide(options) {
  const plan = await (await fetched("plan.json", { cache: "no-cache" })).json();
  const recorded = fetched(plan.recorded).then((response) => response.text());
  const real = await import(here(`${plan.pyodide}/pyodide.mjs`));
  const pyodide = await real.loadPyodide({
    ...options,
    indexURL: here(`${plan.pyodide}/`),
    lockFileContents: plan.lock,
    packageBaseUrl: here("./"),
    packages: Object.keys(plan.lock.packages),
    env: { IPYTHONDIR: "/ipython" },
  });
  const config = { InteractiveShellApp: { extra_extensions: ["mha_core._web.kernel"] } };
  pyodide.FS.mkdirTree("/ipython/profile_default");
  pyodide.FS.writeFile("/ipython/profile_default/ipython_config.json", JSON.stringify(config));
  pyodide.FS.writeFile("/recorded.json", await recorded);
  return pyodide;
}
