// Copies files from the operator's machine into the session's workspace.
import { toast } from "../page.js";
import { byId, post } from "./dom.js";

const MOST_FILES = 1000;
const LARGEST_BYTES = 50 * 2 ** 20;

// Uploads the files and returns their workspace paths, or for a folder the folder's path.
export async function upload(files) {
  const large = files.find(({ size }) => size > LARGEST_BYTES);
  if (large) throw new Error(`${large.name} is larger than the limit of ${LARGEST_BYTES / 2 ** 20} MB.`);
  if (files.length > MOST_FILES) throw new Error(`That is ${files.length} files, and the limit is ${MOST_FILES}.`);
  const [batch, paths] = [Date.now().toString(36), []];
  for (const file of files) {
    if (files.length > 1) toast(`Uploading ${paths.length + 1} of ${files.length}`);
    const path = `${batch}/${file.webkitRelativePath || file.name}`;
    paths.push((await post(byId("browser").dataset.uploads, { path, file })).path);
  }
  const folder = files[0]?.webkitRelativePath.split("/")[0];
  return folder ? [`/workspace/uploads/${batch}/${folder}`] : paths;
}
