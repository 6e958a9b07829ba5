//! The header's feature bits. A runtime refuses a version-2 file that sets a bit it does not know.

/// The features of Neuron runtime 2.31: bits 0 to 26.
pub const RUNTIME_2_31: u64 = 0x7FF_FFFF;

/// The features of a runtime, such as `2.31` or `2.31.24.0`, if they are public.
pub fn of_runtime(version: &str) -> Option<u64> {
    version.split('.').take(2).eq(["2", "31"]).then_some(RUNTIME_2_31)
}

/// Bit, the name in AWS's tools, and the compiler's name in `def.json` if it has one.
const FEATURES: [(u32, &str, &str); 24] = [
    (0, "bin-weights", ""),
    (1, "collectives-offset", "collective_has_offset"),
    (2, "custom-ops", "neff_feature_custom_ops"),
    (3, "coalesced-cc", "neff_coalesced_ccops"),
    (4, "queue-set-instances", "neff_queue_set_instances"),
    (5, "on-chip-functions", "neff_has_functions"),
    (6, "dynamic-pwp", "neff_feature_dynamic_pwp"),
    (7, "imcpy-32b-sem-wait", "neff_feature_indirect_memcpy_32b_sem_wait"),
    (8, "imcpy-bound-check", "neff_feature_indirect_memcpy_bound_check"),
    (9, "fma-multi-dim", "neff_feature_DMA_desc_higher_dim"),
    (10, "virtual-core", "neff_feature_vnc"),
    (11, "v3-2x-4x-dve-perf-mode", ""),
    (12, "dge", "neff_feature_DGE"),
    (13, "pool-rsqrt", "neff_feature_POOL_RSQRT"),
    (14, "dma-remote-semaphore-increment", "neff_feature_remote_sem"),
    (15, "dge-cast", "neff_feature_DGE_cast"),
    (16, "vector-dge", "neff_feature_vector_DGE"),
    (17, "embedding-stride32", "neff_feature_embedding_stride32"),
    (18, "pseudo-embedding-update16", ""),
    (19, "hw-dge-deprecated", ""),
    (20, "dma-rearm", "neff_feature_SQI_no_rearm"),
    (21, "hw-dge", "neff_feature_hardware_DGE"),
    (22, "partial-cc-sb2sb-support", "neff_feature_partial_sb2sb_ccop"),
    // AWS's tools have no name for this one; it is the compiler's, shortened.
    (25, "large-tensor-support", "neff_feature_large_tensor_support"),
];

/// The name of each set bit, lowest first; `bit-N` for one with no known name.
pub fn names(bits: u64) -> Vec<String> {
    let name = |bit| match FEATURES.iter().find(|&&(known, ..)| known == bit) {
        Some(&(_, name, _)) => name.into(),
        None => format!("bit-{bit}"),
    };
    (0..u64::BITS).filter(|bit| bits >> bit & 1 != 0).map(name).collect()
}

/// The mask for a feature, by either of its names or as `bit-N`, in any case.
pub fn mask(name: &str) -> Option<u64> {
    let named = |known: &str| !known.is_empty() && known.eq_ignore_ascii_case(name);
    let bit = match FEATURES.iter().find(|(_, tools, compiler)| named(tools) || named(compiler)) {
        Some(&(bit, ..)) => bit,
        None => name.to_ascii_lowercase().strip_prefix("bit-")?.parse().ok()?,
    };
    1_u64.checked_shl(bit)
}
