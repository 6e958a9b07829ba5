//! Ethos-U models in the forms that vendors and tool chains hand out.

mod corpus;
mod executorch;
pub mod firmware;
mod source_code;

use std::path::Path;

use serde_json::Value;

use crate::support::Sandbox;

const SHAPES: &str = "shapes/shapes_vela.tflite";

/// With the test models, and the example packed as `m.npub`.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::packed();
    sandbox.copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/models"), ".");
    sandbox
}

fn fingerprint(sandbox: &Sandbox, path: &str) -> Value {
    sandbox.json(&format!("info {path}"))["fingerprint"].take()
}

/// One field of each record that a command gives, whether or not it succeeds.
fn column(sandbox: &Sandbox, line: &str, field: &str) -> Value {
    let records = sandbox.run(&format!("--json {line}")).lines();
    records.iter().map(|record| record[field].clone()).collect()
}

/// As `xxd -i` writes it.
pub fn c_array(name: &str, bytes: &[u8]) -> String {
    let line = |bytes: &[u8]| String::from_iter(bytes.iter().map(|byte| format!(" {byte:#04x},")));
    let lines = Vec::from_iter(bytes.chunks(12).map(line)).join("\n ");
    let values = lines.trim_end_matches(',');
    format!(
        "unsigned char {name}[] = {{\n {values}\n}};\nunsigned int {name}_len = {};\n",
        bytes.len()
    )
}
