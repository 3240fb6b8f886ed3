export { handler } from "../worker/handler.ts";
