//! An engine's manifest, and the list of custom-op libraries.

use super::{Extra, manifest};

manifest! {
    /// An engine's JSON. In a [`Model`](crate::Model) it lacks the `dma` list, which can be too
    /// long to hold.
    EngineManifest {
        name: Option<String>,
        /// The member that is its program.
        instr: Option<String>,
        act_info: Option<String>,
        /// Each set has the members `<set>.json`, `<set>_bkt.bin` and `<set>_ctrl.bin`.
        activation_function_sets: Option<Vec<String>>,
        /// Each `*_table` key of each entry names a member.
        dve_tables: Option<Vec<Extra>>,
    }
}

manifest! {
    /// The member that `act_info` names. It lists every set, even those that are not in the archive.
    ActInfo {
        /// The keys of a set that name its members.
        pwp_file_keys: Vec<String>,
        act_func_sets: Vec<Extra>,
    }
}

manifest! {
    /// The member that `ucode_lib` names.
    LibraryManifest {
        ucode_lib: Vec<Library>,
    }
}

manifest! {
    /// An Xtensa library for one of the pool engine's eight cores.
    Library {
        library: Option<String>,
        cpu_id: Option<u64>,
        total_cpus: Option<u64>,
        is_builtin: Option<bool>,
        /// Only the major counts. Real files have a literal `1.x.x.x`.
        ulib_to_ucode_version: Option<String>,
        functions: Vec<Function>,
    }
}

manifest! {
    /// A custom operator in a library.
    Function {
        name: String,
        opcode: Option<i64>,
        sub_opcode: Option<i64>,
    }
}
