// The kernel's worker takes this module for Pyodide. It gives a Pyodide that holds the course.
const here = (path) => new URL(path, import.meta.url).href;
const CONFIG = { InteractiveShellApp: { extra_extensions: ["mha_core._tools.web.browser_kernel"] } };

async function fetched(path, options) {
  const response = await fetch(here(path), options);
  if (!response.ok) throw new Error(`${response.url} gave status ${response.status}`);
  return response;
}

// What browser_kernel.py has compiled at earlier starts. Without it, Python only starts more slowly.
async function bytecodeStore(pyodideVersion) {
  const cache = await globalThis.caches?.open(`mha-${pyodideVersion}`).catch(() => null);
  return {
    read: async (name) => (await cache?.match(here(name)))?.blob().catch(() => null),
    keep(name, bytes) {
      cache?.put(here(name), new Response(bytes.toJs())).catch(console.warn);
    },
  };
}

// A browser refuses WebAssembly that comes with another file type, as it does from older hosts.
function acceptAnyTypeOfWebAssembly() {
  const instantiate = WebAssembly.instantiateStreaming;
  const headers = { "Content-Type": "application/wasm" };
  WebAssembly.instantiateStreaming = async (source, imports) => {
    try {
      const response = await source;
      if (!response.ok) throw new Error(`${response.url} gave status ${response.status}`);
      // The browser keeps the compiled code only of a response that is left as it came.
      const isTyped = response.headers.get("Content-Type") === headers["Content-Type"];
      return await instantiate(isTyped ? response : new Response(response.body, { headers }), imports);
    } catch (error) {
      return report(error); // Pyodide itself would only wait
    }
  };
}

// The bar shows this.
function report(error) {
  new BroadcastChannel(`mha-start ${here("../")}`).postMessage(error.message);
  throw error;
}

export const loadPyodide = (options) => loadWithCourse(options).catch(report);

async function loadWithCourse(options) {
  acceptAnyTypeOfWebAssembly();
  const plan = await (await fetched("plan.json", { cache: "no-cache" })).json();
  const store = await bytecodeStore(plan.pyodide);
  const [real, emscripten, outputs, recorded, stdlib, compiled] = await Promise.all([
    import(here(`${plan.pyodide}/pyodide.js`)),
    import(here(`${plan.pyodide}/pyodide.asm.js`)),
    import(here(plan.outputs)),
    fetched(plan.recorded).then((response) => response.text()),
    store.read("stdlib"),
    store.read("packages"),
  ]);
  outputs.limitOutputs();
  const pyodide = await real.loadPyodide({
    ...options,
    createPyodideModule: emscripten.default,
    indexURL: here(`${plan.pyodide}/`),
    stdLibURL: stdlib ? URL.createObjectURL(stdlib) : here(`${plan.pyodide}/python_stdlib.zip`),
    lockFileContents: plan.lock,
    packageBaseUrl: here("./"),
    packages: Object.keys(plan.lock.packages),
    env: { IPYTHONDIR: "/ipython" },
  });
  const [zip, site] = pyodide.runPython(`
import sys, sysconfig
sys.dont_write_bytecode = False
sys.path.append(sys.path.pop(sys.path.index("")))  # the browser's files are slow to search
[sys.path[0], sysconfig.get_path("purelib")]`);
  if (compiled) pyodide.unpackArchive(await compiled.arrayBuffer(), "zip", { extractDir: site });
  pyodide.registerJsModule("mha_site", { recorded, stdlib: zip, site, keep: store.keep });
  pyodide.FS.mkdirTree("/ipython/profile_default");
  pyodide.FS.writeFile("/ipython/profile_default/ipython_config.json", JSON.stringify(CONFIG));
  return pyodide;
}
