//! The simulator against what others recorded on a chip and on Arm's model of one.

use crate::run_neff::array;
use crate::support::with_corpus;

/// The scores are from Renesas's entry to MLPerf Tiny v1.4, and the clips from EEMBC's runner.
#[test]
fn keyword_scores_equal_those_of_an_ra8p1() {
    let Some(sandbox) = with_corpus("hardware/outputs") else { return };
    let line = "run corpus/ra8p1_kws_vela.tflite -i corpus/ra8p1_kws_inputs.npy";
    let run = sandbox.ok(&format!("{line} --expect corpus/ra8p1_kws_outputs.npy -o out"));
    // These are audio features, which a guess at a picture's sign would have users flip.
    assert_eq!(run.says("every output is as expected").stderr, "");
    assert_eq!(array(&sandbox, "out/output0.npy").data().len(), 46 * 12);
}

/// The checksum is from the repository Kwon-GiHwan/mps4_prototyping_board.
#[test]
fn keyword_scores_have_the_checksum_that_the_corstone_320_fvp_gave() {
    let Some(sandbox) = with_corpus("hardware") else { return };
    for npu in ["u85-256", "u85-512"] {
        sandbox.ok(&format!(
            "run corpus/fvp/kws_{npu}.tflite -i corpus/outputs/fvp_kws_input.bin -o {npu}"
        ));
        let mut checksum = flate2::Crc::new();
        checksum.update(array(&sandbox, &format!("{npu}/output0.npy")).data());
        assert_eq!(checksum.sum(), 0xCEE9_B7FE, "{npu}");
    }
}
