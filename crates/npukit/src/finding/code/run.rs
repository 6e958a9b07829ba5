//! Simulating a model, and its inputs and outputs.

codes! {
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
}
