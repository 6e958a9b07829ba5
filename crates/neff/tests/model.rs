//! The typed model, the builder and the metaneff schema.

use std::io::Cursor;

use neff::manifest::{Definition, Descriptor, EngineManifest, VariableKind};
use neff::metaneff::MetaNeff;
use neff::{
    Builder, Code, Engine, Error, Header, Identity, Limits, Neff, Runtime, SubgraphBuilder, Target,
    Writer,
};
use serde_json::{Value, json};

fn core(blocks: i64) -> SubgraphBuilder {
    let mut core = SubgraphBuilder::default();
    core.constant("w", "bfloat16", &[2, 2], &[0; 8]);
    core.output("y", "uint8", &[blocks as u64, 8]);
    core.queue("q", "data", Engine::Pool);
    for block in 0..blocks {
        core.block(Engine::Pool, "q", vec![Descriptor::copy(("w", 0), ("y", 8 * block), 8)]);
    }
    core
}

fn read(file: &[u8]) -> Neff {
    Neff::read(file, &Limits::default()).unwrap()
}

#[test]
fn the_builder_writes_valid_files_for_every_target() {
    for target in [Target::Inf1, Target::Sunda, Target::Cayman, Target::Mariana, Target::Any] {
        let neff = read(&Builder::new(target).subgraph(core(1)).subgraph(core(1)).build().unwrap());
        assert_eq!(neff.check(&Runtime::default()), []);
        assert_eq!(
            (neff.model.target(), neff.model.subgraphs.len(), neff.model.outputs().len()),
            (Some(target), 2, 1)
        );
    }
}

#[test]
fn the_builder_refuses_what_would_not_load() {
    let mut core = core(1);
    core.block(Engine::Pool, "q", vec![Descriptor::copy(("w", 1), ("y", 0), 8)]);
    let refusal = Builder::new(Target::Sunda).subgraph(core).build();
    assert!(matches!(refusal, Err(Error::Invalid(finding)) if finding.is(Code::DmaBounds)));
}

#[test]
fn a_dma_list_streams_through_a_small_budget() {
    let file = Builder::new(Target::Sunda).subgraph(core(9000)).build().unwrap();
    let limits = Limits { manifest_bytes: 10_000, ..Limits::default() };
    let Neff { model, .. } = Neff::read(&file[..], &limits).unwrap();
    assert!(model.member_size("sg00/Pool.json").unwrap() > 1_000_000);
    let ring = &model.plan(&model.subgraphs[0]).rings[0];
    assert_eq!((ring.blocks, ring.moved_bytes), (9000, 72_000));
}

#[test]
fn every_kelf_file_is_followed() {
    let node = |kelf| json!({"op": "tvm_op", "attrs": {"func_name": "__kelf", "kelf": kelf}});
    let graph = json!({"nodes": [node("a"), node("b")], "arg_nodes": [], "heads": [], "node_row_ptr": [], "attrs": {}});
    let mut writer = Writer::new(Cursor::new(Vec::new()), 2, true).unwrap();
    for name in ["a", "b"] {
        let definition = json!({"var": {name: {"type": "output", "var_id": 0, "size": 4}}});
        writer.add_bytes(&format!("{name}0/d"), definition.to_string().as_bytes()).unwrap();
        writer
            .add_bytes(
                name,
                json!({"graphs": [{"definition": format!("{name}0/d")}]}).to_string().as_bytes(),
            )
            .unwrap();
    }
    writer.add_bytes("neff.json", graph.to_string().as_bytes()).unwrap();
    let model =
        read(&writer.finish(Header::default(), Identity::Derive).unwrap().into_inner()).model;
    assert_eq!((model.kelfs.len(), model.outputs().len(), model.findings), (2, 2, vec![]));
}

#[test]
fn unknown_keys_survive() {
    let text = json!({"new": [1], "dma_queue": {"q": {"type": "data", "indirect_memcpy": true, "x": 1}}, "var": {"t": {"type": "dge-table", "#note": "n"}}});
    let definition: Definition = serde_json::from_value(text.clone()).unwrap();
    assert_eq!(definition.var["t"].kind().map(VariableKind::mem_ref), Some(("MR_PTR_TABLE", 10)));
    assert_eq!(definition.dma_queue["q"].ring_type(), Some(("INDIRECT_MEMCPY", 9)));
    assert_eq!(json!(definition), text);
    let text: Value =
        json!({"dma": [{"id": 1, "#comment": "c", "desc": [{"to": "y", "transpose_op": "WZXY"}]}]});
    assert_eq!(json!(serde_json::from_value::<EngineManifest>(text.clone()).unwrap()), text);
}

#[test]
fn a_metaneff_reads_and_writes() {
    let tensors = "0a120a06696e7075743012040101012018013801 12110a076f7574707574301204010101201801";
    // An alias with its zeros spelt out, then a field that the schema lacks.
    let bytes = hex::decode(format!("{tensors} 320408001000 7801").replace(' ', "")).unwrap();
    let metaneff = MetaNeff::parse(&bytes).unwrap();
    assert_eq!(
        (metaneff.input_tensors[0].bytes(), metaneff.output_aliases_to.get(&0)),
        (Some(128), Some(&0))
    );
    assert_eq!(hex::encode(metaneff.to_bytes()), format!("{tensors}3200").replace(' ', ""));
}
