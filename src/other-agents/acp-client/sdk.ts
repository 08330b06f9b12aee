/** The build makes this a file of its own, which only a run with another agent reads. */
export { client, PROTOCOL_VERSION, RequestError } from "@agentclientprotocol/sdk";
