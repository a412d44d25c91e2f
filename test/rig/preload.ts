import { afterAll, setDefaultTimeout } from "bun:test";
import { removeScratch } from "./scratch.ts";

setDefaultTimeout(90_000);
afterAll(removeScratch);
