//! Name, severity, meaning and advice of each finding code. A name never changes.

use super::{CodeInfo, Severity};

/// Marks the rows for which [`CodeInfo::is_damage`] holds.
const DAMAGE: bool = true;

macro_rules! codes {
    ($($constant:ident $code:literal $severity:ident $([$mark:ident])? $meaning:literal $advice:literal;)*) => {
        $(pub const $constant: CodeInfo = CodeInfo {
            code: $code,
            severity: Severity::$severity,
            status: None,
            is_damage: false $(| $mark)?,
            meaning: $meaning,
            advice: $advice,
        };)*
        pub const ALL: &[CodeInfo] = &[$($constant,)*];
    };
}

codes! {
    EMPTY "file.empty" Error [DAMAGE]
        "The file has no bytes."
        "Whatever wrote it failed or was stopped; build or copy it again.";
    LFS_POINTER "file.lfs-pointer" Error [DAMAGE]
        "The file is a Git LFS pointer, not the content that it points to."
        "Run `git lfs pull`.";
    WEB_PAGE "file.web-page" Error [DAMAGE]
        "The file is an HTML or XML page, as a failed download leaves."
        "Download it again from its raw URL, with credentials if it needs them.";
    FAILED_COMPILE "file.failed-compile" Error
        "The file is the placeholder that a failed Neuron compile leaves in a cache."
        "Read model.log beside it; delete the module's folder, or pass --retry_failed_compilation.";
    NO_NEFF "cache.no-neff" Warning
        "A MODULE_ folder of a compile cache has no NEFF. An error with --require-neff."
        "Wait for its compile, or delete the folder so that the next run compiles it again.";
    UNKNOWN_FORMAT "file.unknown-format" Error [DAMAGE]
        "The content is none of the formats that npukit reads."
        "Check the path, and that the file is a compiled model or a file that holds one.";
    WRONG_FORMAT "file.wrong-format" Error
        "The file is of a format that this command does not take."
        "See the command's --help.";
    NO_MODEL "file.no-model" Error
        "A folder or archive holds no compiled model."
        "Check the path. A folder of loose members needs `npukit pack` first.";
    ARCHIVE "file.archive" Error [DAMAGE]
        "A framework's file or an archive is truncated or damaged."
        "Copy or download it again.";
    ARCHIVE_SKIPPED "file.archive-skipped" Warning
        "An archive inside the archive is empty or cut off, and was passed over."
        "Usually it is a partial copy of the outer one, made by packing a folder into itself.";
    COPIED "file.copied-unchanged" Warning
        "An entry of an archive cannot be opened, so it was copied as it is, with any NEFF in it."
        "`npukit verify` says more of it.";
    UNWRITABLE "file.unwritable" Error
        "A NEFF lies in a file whose other lengths or offsets npukit cannot put right."
        "Name the output .neff to get the NEFF alone, and save the model again with its framework.";
    INTERFACE "insert.interface" Error
        "The new NEFF has other inputs or outputs than the one that it would replace."
        "Trace and save the model again: the framework's file describes the old ones.";
    LIMIT_PAGE "limit.page" Error
        "The files are more than the viewer can hold."
        "Close the other files, or use the command, which streams.";
    LIMIT_NESTING "limit.nesting" Error
        "Archives are nested deeper than the limit."
        "If you trust the file, raise --max-nesting.";
    SOURCE_ARRAY "source.array" Error
        "An array in C source starts like a model, but cannot be read to its end."
        "Correct it, or give npukit the compiled object or program.";
    IMAGE_RECORD "image.record" Error [DAMAGE]
        "A line of Intel HEX or S-records is damaged, or an address is given twice."
        "Make or copy the file again.";
    IMAGE_CUT_SHORT "image.cut-short" Error [DAMAGE]
        "A model in firmware needs more bytes than its symbol, its section or the image has."
        "Check the size of its array and of its partition, and that the whole image was read.";
    IMAGE_OVERLAP "image.overlap" Error
        "A model in firmware runs into the next one."
        "Move the next one to a later address.";
    IMAGE_MISALIGNED "image.misaligned" Error
        "A model in firmware is not aligned to 16 bytes, as the NPU needs. Only a warning in a raw image, whose address is unknown."
        "Give its array __attribute__((aligned(16))).";
    PTE_DAMAGED "pte.damaged" Error [DAMAGE]
        "The ExecuTorch program is damaged, or is not what the Ethos-U backend writes."
        "Copy or export it again.";
    PTE_MISSING_DATA "pte.missing-data" Error
        "The program keeps commands or weights in a .ptd that is not beside it."
        "Put the .ptd from the same export in the same folder, outside any archive.";
    PTE_NO_DELEGATE "pte.no-delegate" Error
        "The ExecuTorch method does not use an Ethos-U."
        "Export it quantised, with EthosUPartitioner.";
    PTE_CONTROL_FLOW "pte.control-flow" Warning
        "The method branches on the CPU, so it can be checked, but not run or packed whole."
        "Take one delegate at a time, as FILE#delegate0.";
    PAYLOAD_DAMAGED "payload.damaged" Error [DAMAGE]
        "A driver payload, or the generated C beside it, is damaged."
        "Copy or compile it again.";
    PAYLOAD_ALONE "payload.alone" Warning
        "A driver payload has no weights and no tensors, so it can be listed, but not proved, run or packed."
        "Keep Renesas's _command_stream.c, _model_data.c and _tensors.c in one folder.";
    PAYLOAD_ONE_PART "payload.one-part" Warning
        "Renesas's generated C has parts for the CPU too, so this is one NPU part and not the model."
        "Give it the inputs of that part.";
    STREAM_UNREAD_INPUT "stream.unread-input" Warning
        "A delegate's commands never read some of an input. Unless the model crops it, the compiler has gone wrong."
        "Compare `npukit run` with a reference, and export with a newer Vela: 5.1.0 does this to int16 linear layers.";
    UNKNOWN_INSTANCE "option.unknown-instance" Warning
        "The target names a known chip, but no known instance type."
        "Check its spelling. The chip and its memory were checked.";
    OPTION_UNUSED "option.unused" Note
        "An option does not apply to this file, and had no effect on it."
        "The command's --help says which formats each option is for.";
    DESCRIPTION "pack.description" Error
        "The description in an unpacked folder is missing or wrong."
        "Correct it; `npukit unpack` writes an example.";
    ASSEMBLY "asm.syntax" Error
        "A line of assembly text cannot be assembled."
        "Correct it at the line and column given.";
    SLOT_INDEX "asm.slot-index" Error
        "An edit moved slots that an instruction refers to by position."
        "Keep the slots that belong together, or update the count or index that names them.";
    DEBUG_DROPPED "asm.debug-dropped" Note
        "A program's length changed, so its per-slot debug data was left out."
        "Source lines are no longer shown for that engine.";
    ASSEMBLY_CONFLICT "asm.conflict" Error
        "A folder has a program both as X and as X.asm, and the two disagree."
        "Delete X to pack the text, or X.asm to pack the bytes.";
    LEFT_OUT "pack.left-out" Note
        "A file is no part of the NEFF, such as an editor's backup or .git, and was not packed."
        "To pack it all the same, add its name to `members` in neff-header.json.";
    WEIGHT_NAME "weights.name" Error
        "A replacement names no constant of the NEFF."
        "`npukit weights list` shows the names.";
    WEIGHT_LAYOUT "weights.layout" Error
        "A replacement has another dtype, shape or size than its constant."
        "Convert it first; `npukit weights list` shows what each must be.";
    WEIGHT_FILE "weights.file" Error
        "The replacements are not a readable safetensors or .npy file."
        "Save them with safetensors.numpy.save_file or numpy.save.";
    STALE "pack.stale" Error
        "With --check: the output is not what the input gives."
        "Run the same command without --check.";
    BLOB_LENGTH "npu1.length" Error [DAMAGE]
        "The blob's length is not the one in its header."
        "Copy it again. Cut a flash dump down to the header's total_bytes.";
    BLOB_VERSION "npu1.version" Error
        "The blob's container version is not 1 or 2."
        "Use a newer npukit, or pack the model again.";
    BLOB_REGION_TABLE "npu1.region-table" Error
        "The region table has more than 8 rows, or runs past the end."
        "Pack the model again.";
    BLOB_STREAM "npu1.stream" Error
        "The command stream is empty, or runs past the end."
        "Pack the model again.";
    BLOB_STEPS "npu1.steps" Error
        "The step table is malformed, or places something outside its region."
        "Pack the model again.";
    BLOB_CHECKSUM "npu1.checksum" Error [DAMAGE]
        "The payload does not have the checksum in the header."
        "The blob changed after it was written: copy or pack it again.";
    BLOB_HEADER "npu1.header" Error [DAMAGE]
        "A header word differs from its copy in the manifest."
        "The blob changed after it was written: copy or pack it again.";
    BLOB_REGION "npu1.region" Error
        "A baked region runs past the end."
        "Pack the model again.";
    BLOB_MANIFEST "npu1.manifest" Error
        "The tensor manifest is malformed, or places a tensor outside its region."
        "Pack the model again.";
    BLOB_MANIFEST_VERSION "npu1.manifest-version" Warning
        "The tensor manifest is newer than this npukit."
        "The blob loads. Use a newer npukit to see its tensors.";
    BLOB_NO_MANIFEST "npu1.no-manifest" Note
        "The blob has no tensor manifest, so its tensors and exact target are unknown."
        "Pack it from Vela's output with npukit to get one.";
    BLOB_MISALIGNED "npu1.misaligned" Warning
        "The stream or a baked region is not at a multiple of 16, which the NPU's driver refuses."
        "`npukit unpack`, then `npukit pack`, aligns it.";
    TARGET "ethosu.target" Error
        "The model was compiled for another NPU."
        "Compile it again with that --target.";
    ARENA "ethosu.arena" Error
        "The arena, or the part of it that must be in SRAM, is larger than the given SRAM."
        "Compile with `-- --optimise Size` or `-- --arena-cache-size N`, or shrink the model.";
    STREAM_UNDEFINED "stream.undefined" Error
        "A command, or a register value that an operation uses, is not defined."
        "The stream is damaged, a stand-in, or still has its driver header. --container-only skips it.";
    STREAM_NO_STOP "stream.no-stop" Error
        "The last command is not STOP, so the NPU would run past the stream."
        "The stream is cut off or a stand-in. --container-only skips it.";
    STREAM_BOUNDS "stream.bounds" Error
        "An operation or DMA transfer leaves its region, or SHRAM."
        "Make the regions as large as Vela says; `npukit disasm` shows each range.";
    STREAM_READ_ONLY "stream.read-only" Error
        "An operation or DMA transfer writes to the weights or to another baked region."
        "Keep the regions in Vela's order; `npukit disasm` shows each range.";
    STREAM_WEIGHTS "stream.weights" Error
        "The compressed weights do not fit their operation."
        "Pack the stream and the weights from one compile.";
    STREAM_UNSUPPORTED "stream.unsupported" Error
        "The stream uses a mode whose behaviour has not been confirmed, or is for an unknown NPU."
        "The message names the mode. Another target or compiler version may not use it.";
    STREAM_UNCHECKED "stream.unchecked" Note
        "The proofs do not cover NPU parts outside the main subgraph, or hazards in a stream that is too large to compare byte for byte."
        "The container has been checked, and loads.";
    STREAM_HAZARD "stream.hazard" Error
        "Two operations can be under way together, though one needs what the other does. On a board that gives wrong answers now and then."
        "Add the wait, or lower the BLOCKDEP. The simulator cannot show this fault.";
    PROFILE_NO_NPU "profile.no-npu" Error
        "The model has nothing that runs on an NPU, so there is nothing to time."
        "Compile it first: `npukit pack MODEL.tflite --target TARGET -o MODEL.npub`.";
    ARRAY "run.array" Error
        "An array is neither a plain .npy file nor raw bytes of the exact size."
        "Save it with numpy.save.";
    RUN_INPUT "run.input" Error
        "An input has the wrong shape or type."
        "`npukit info` lists the inputs.";
    RUN_MISMATCH "run.mismatch" Error
        "With --expect: an output differs."
        "--trace saves each operation's result. Make references with TensorFlow Lite Micro.";
    RUN_UNSUPPORTED "run.unsupported-operator" Error
        "The model has an operator that only its application can run."
        "`npukit info` lists the steps. Replace the operator, or cut the model before it.";
    RUN_FAULT "run.fault" Error
        "With this input, an index is out of range or an integer is divided by zero; or a NEFF uses state that it never set."
        "Check the inputs that are indices. --trace saves what a run computes.";
    RUN_INSTRUCTION "run.unsupported-instruction" Error
        "A NEFF has an instruction, a mode or a type whose meaning is not known, or needs other ranks."
        "It can still be checked with `npukit verify --prove`.";
    RUN_NOT_FINITE "run.not-finite" Error
        "With --find-nan: an instruction makes a NaN or an infinity out of finite data."
        "--trace DIR --trace-at FILE:LINE saves what a line's instructions write.";
    RUN_SUSPECT_INPUT "run.suspect-input" Warning
        "An input fits the model, but looks as if it was prepared in another way than it expects."
        "`npukit info` gives the input's scale and zero point. A PNG or JPEG is converted for you.";
    RUN_PICTURE "run.picture" Error
        "A picture cannot be read, or the model's input is no picture."
        "Give a PNG or JPEG, to an input of height, width and 1 or 3 channels.";
    RUN_LAYER "run.layer-differs" Error
        "A layer's result differs from its reference tensor. Later ones may only follow from it."
        "--trace saves each layer, for a closer look.";
    RUN_UNCOMPARED "run.uncompared" Warning
        "Some reference tensors, labels or pictures have no counterpart, and were not used."
        "Vela fuses layers, so not every tensor of a model exists when it runs.";
    RUN_PARTLY_COMPARED "run.partly-compared" Warning
        "Some of a NEFF's outputs have no expected file."
        "Give one for each output, or a folder that has them all.";
    RUN_NO_MANIFEST "run.no-manifest" Error
        "A blob with no tensor manifest cannot be run."
        "Pack it from Vela's output, or unpack it and add a manifest to npub.json.";
    RUN_NO_SCALE "run.no-scale" Error
        "An output has no known scale to dequantise with."
        "Pack from Vela's .tflite instead of its .npz, or leave out --dequantize.";
    LIMIT_SIMULATOR_MEMORY "limit.simulator-memory" Error
        "The arena, a NEFF's memories, or the simulator's own buffers are larger than the limit."
        "If you trust the file, raise --max-simulator-memory.";
    LIMIT_SIMULATOR_WORK "limit.simulator-work" Error
        "One run would take more steps than the limit."
        "If you trust the file, raise --max-simulator-work.";
    VELA_DAMAGED "vela.damaged" Error [DAMAGE]
        "The .tflite or .npz is damaged, or is not what Vela writes."
        "Copy or compile it again.";
    VELA_NOT_COMPILED "vela.not-compiled" Error
        "The .tflite has not been through Vela."
        "`npukit pack` compiles it.";
    VELA_FAILED "vela.failed" Error
        "Vela did not compile the model."
        "Run vela on it yourself for the full report.";
    VELA_CPU_OPERATORS "vela.cpu-operators" Error
        "Some operators were left to the CPU, so the model is not one job for the NPU."
        "Give `verify` and `pack` --allow-cpu, for a blob of version 2. Vela's --show-cpu-operations says why they were left.";
    VELA_SEPARATE_IO_STEPS "vela.separate-io-steps" Error
        "A model of several steps was compiled with separate I/O regions."
        "Compile it without --separate-io-regions.";
    CPU_APPLICATION "cpu.application-step" Warning
        "An operator has no primitives, so firmware must supply it and `npukit run` cannot run it."
        "Supply it, or replace it in the model. The manual lists the operators that are lowered.";
    CPU_UNDEFINED "cpu.undefined" Error
        "A CPU step has a primitive that is not defined."
        "Use a newer npukit, or pack the model again.";
    CPU_BOUNDS "cpu.bounds" Error
        "A CPU step reaches outside a region, or writes to a baked one."
        "Make the regions as large as they were; `npukit disasm` shows each range.";
    VELA_SEPARATE_IO_STATE "vela.separate-io-state" Error
        "A model with state was compiled with separate I/O regions, whose sizes are then unknown."
        "Compile it without --separate-io-regions.";
    VELA_CONSTANT_OUTPUT "vela.constant-output" Error
        "An output of the model is a constant that the NPU never writes."
        "Remove that output from the model.";
    VELA_STALE_OFFSETS "vela.stale-offsets" Error
        "The model went through Vela twice, and its tensors' offsets are those of the first pass."
        "Compile the original model, once.";
    VELA_MISSING_PARTS "vela.missing-parts" Error
        "The raw output of Vela's Python core holds only the first of several NPU operators."
        "Use Vela's .tflite output, which holds the whole model.";
    VELA_ONE_OPERATOR "vela.one-operator" Warning
        "The raw output of Vela's Python core describes an NPU operator, which may not be the model."
        "Use Vela's .tflite output, or give `npukit pack` the uncompiled model, which checks.";
    VELA_RAW_REPLACED "vela.raw-replaced" Note
        "Vela's raw output was not the model, so its .tflite output was packed."
        "Leave out `--output-format raw`.";
    VELA_FLOAT_BOUNDARY "vela.float-boundary" Note
        "The model takes or gives floats; the blob has the integer tensors behind them."
        "Convert in firmware: real = scale * (stored - zero_point).";
    VELA_RAW "vela.raw" Note
        "An .npz does not give names, signedness, quantisation or leading 1s of shapes."
        "Pack Vela's .tflite output to keep them.";
}
