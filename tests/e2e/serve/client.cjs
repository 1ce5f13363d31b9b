// node client.cjs BINARY PARAMS: calls a plan with the official client, which checks its output schema.
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

/** @type {(command: string, params: string) => Promise<void>} */
async function main(command, params) {
  const client = new Client({ name: "test", version: "1" });
  const transport = new StdioClientTransport({ command, args: ["--mcp"], env: process.env });
  await client.connect(transport);
  const tools = (await client.listTools()).tools.map((tool) => tool.name);
  // The client drops progress that it reads in one chunk with the result, so it is seen here.
  let progressed = false;
  const deliver = transport.onmessage;
  transport.onmessage = (message, extra) => {
    progressed ||= message.method === "notifications/progress";
    deliver(message, extra);
  };
  const call = { name: tools[0], arguments: JSON.parse(params) };
  const result = await client.callTool(call, undefined, { onprogress: () => {} });
  console.log(JSON.stringify({ tools, output: result.structuredContent, progressed }));
  await client.close();
}

main(process.argv[2], process.argv[3]);
