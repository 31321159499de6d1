// The page's side of uploading files.
import { elementOf } from "./dom.js";

const takesManyFiles = (handle) => elementOf(handle).multiple;

export const uploadCalls = { takesManyFiles };
