/**
 * The build gives the SDKs these classes in place of Node's. The first use of Node's own loads all of its `fetch`, which
 * takes a tenth of the time to the first request, and proffer sends with `node:http`.
 */
export { Headers } from "headers-polyfill";

/** The SDKs only ask whether a body is one. Proffer sends no forms. */
export class FormData {}
