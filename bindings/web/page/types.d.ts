/** A request of `npukit::viewer`. */
type Question = { ask: string } & Record<string, unknown>;

/** Its `Reply`. */
interface Reply {
  html: Record<string, string>;
  failure: string | null;
  models: Listed[];
  screen: Screenful | null;
  search: string | null;
  files: File[];
}

/** Its `Listed`. */
interface Listed {
  path: string;
  family: "ethos" | "neff" | "other";
  drop: number;
  basis: string;
  inputs: string | null;
  has_source: boolean;
}

/** Its `Screen`. */
interface Screenful {
  first: number;
  total: number;
}

/** Its `Origin`. */
type FileOrigin = "chosen" | "folder" | "input";

/** A file or a folder, in either of the two forms that browsers give. */
type Item =
  FileSystemFileHandle | FileSystemDirectoryHandle | FileSystemFileEntry | FileSystemDirectoryEntry;

interface DataTransferItem {
  getAsFileSystemHandle?(): Promise<FileSystemHandle | null>;
}

/** A file that has not been read yet. */
interface Given {
  name: string;
  origin: FileOrigin;
  get(): Promise<File>;
}

/** Its `Entry`, with the bytes unless there is no room for them. */
interface OpenFile {
  id: number;
  name: string;
  size: number;
  drop: number;
  beside: string | null;
  origin: FileOrigin;
  bytes: Blob | null;
}

/** `isOpen` says whether the open file of its name has the same bytes. */
type Read = Omit<OpenFile, "id" | "drop" | "beside"> & { isOpen: boolean };

interface State {
  /** The list is replaced, and never changed. */
  files: OpenFile[];
  /** How many drops there have been, and how many are being read. */
  drops: number;
  reading: number;
  /** What went wrong in reading the last. */
  notice: string;
  /** What the library found in the files of the first `listedDrops` drops. */
  models: Listed[];
  listedDrops: number;
  /** That of the model on the page. */
  path: string | null;
  settings: Record<"sram" | "flash" | "time", string> &
    Record<"allow_cpu" | "prove" | "pixels", boolean>;
  /** That of the models which the hardware is for. */
  family: Listed["family"] | null;
  hardware: { target: string; weights_in: string };
  /** By a model's path: the last drop before random input was asked for. */
  random: Map<string, number>;
  page: ModelPage;
}

/** What holds only for the model on the page. A `when` makes a second click a new question. */
interface ModelPage {
  /** The path of the model to compare with. */
  other: string;
  isCheckWanted: boolean;
  download: { extension: string; when: number } | null;
  /** Of the timeline, in shares of the run. */
  window: { from: number; width: number };
  point: { lane: number; at: number; when: number } | null;
  /** With no `first` row, the library chooses. */
  listing: { program: string; search: string; first: number | null };
}

/** A part of the page that shows the answer to one question. */
interface View {
  /** The ids of its elements. The first also shows why there is no answer. */
  into: string[];
  question(): Question | null;
  /** While this stays the same, the last answer stays until the next has come. */
  scope?(): string;
  /** Whether a view beside it says that the work has stopped. */
  isQuiet?: boolean;
  /** Each is a change for `update`. */
  onReply?(reply: Reply): void;
  onStop?(): void;
}

interface LiveView extends View {
  /** Its question as JSON, and its scope then. */
  asked: string;
  scoped: string;
  phase: "due" | "done" | "stopped";
}

type Progress = [bytesRead: number, stepsDone: number, stepsPlanned: number];

type ToWorker = { wasm: ArrayBuffer } | { question: Question; files: File[] };

type FromWorker = { progress: Progress } | { reply: Reply } | { crash: string };

/** What `src/lib.rs` exports. */
interface Exports {
  memory: WebAssembly.Memory;
  clear(): void;
  reserve(length: number): number;
  answer(): number;
  address(buffer: number): number;
  length(buffer: number): number;
}

/** Each file is in Base64. */
interface Example {
  title: string;
  files: [name: string, bytes: string][];
}
