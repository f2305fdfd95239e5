// The start of a published page. It unpacks the modules and kernels that `publishing/page.py` put in, and runs them.

(async () => {
  const packed = Uint8Array.from(atob(document.getElementById("contents").textContent), (letter) => letter.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const binary = bytes.subarray(bytes.indexOf(10) + 1);
  const placed = (_, value) => (Array.isArray(value?.["(bytes)"]) ? binary.slice(...value["(bytes)"]).buffer : value);
  const { modules, entry, ...contents } = JSON.parse(new TextDecoder().decode(bytes.subarray(0, -binary.length)), placed);
  const addresses = Object.entries(modules).map(([name, source]) => [name, `data:text/javascript;charset=utf-8,${encodeURIComponent(source)}`]);
  const textContent = JSON.stringify({ imports: Object.fromEntries(addresses) });
  document.head.append(Object.assign(document.createElement("script"), { type: "importmap", textContent }));
  (await import(entry)).run(contents);
})().catch((error) => {
  document.getElementById("problem").textContent = `This page cannot start. It needs a browser from 2023 or later. (${error.message})`;
});
