/** A request of `npukit::viewer`. */
type Question = { ask: string } & Record<string, unknown>;

/** Its `Reply`. */
interface Reply {
  html: Record<string, string>;
  failure: string | null;
  family: string | null;
  number: number | null;
  files: File[];
}

type ToWorker = { wasm: ArrayBuffer } | { question: Question; files: File[] };

type FromWorker =
  | { progress: [bytesRead: number, stepsDone: number, stepsPlanned: number] }
  | { reply: Reply }
  | { crash: string };

/** What `src/lib.rs` exports. */
interface Library {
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
  model: [name: string, bytes: string];
  input: [name: string, bytes: string];
}
