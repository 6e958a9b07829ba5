//! Whatever the writer writes, the reader reads back.

use std::io::{Cursor, Read};

use neff::{Error, Header, Identity, Limits, Writer};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Up to 300 bytes, so that short, split and long tar names all occur.
const NAME: &str = "[a-z:é ]{1,60}(/[a-zA-Z0-9_-]{1,120}){0,2}";

prop_compose! {
    fn header()(
        package_version in 1..=2_u64,
        version in (0..=2_u64, any::<u64>()),
        texts in [vec(1..=255_u8, 0..=64), vec(1..=255_u8, 0..=128), vec(1..=255_u8, 0..=256)],
        (uuid, counts, feature_bits) in any::<([u8; 16], [u32; 3], u64)>(),
    ) -> Header {
        let [tpb_per_node, build_version, name] = texts;
        let [num_tpb, requested_tpb_count, lnc_size] = counts;
        Header {
            package_version, version, uuid, feature_bits, tpb_per_node, build_version, name,
            num_tpb, requested_tpb_count, lnc_size, ..Header::default()
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(96) })]

    #[test]
    fn written_files_read_back(
        mut header in header(),
        compress: bool,
        members in btree_map(NAME, vec(any::<u8>(), 0..1100), 0..5),
    ) {
        let write = || {
            let mut writer = Writer::new(Cursor::new(Vec::new()), header.package_version, compress).unwrap();
            members.iter().for_each(|(name, data)| writer.add_bytes(name, data).unwrap());
            writer.finish(header.clone(), Identity::Keep).unwrap().into_inner()
        };
        let file = write();
        prop_assert_eq!(&file, &write());

        let mut read = Vec::new();
        let container = neff::read::members(&file[..], &Limits::default(), |member| {
            let mut data = Vec::new();
            member.read_to_end(&mut data)?;
            read.push((member.name.clone(), data));
            Ok::<_, Error>(())
        }).unwrap();
        prop_assert_eq!(read, Vec::from_iter(members));
        prop_assert_eq!(container.findings, []);
        prop_assert_eq!(container.archive.unwrap().compressed, compress);
header.hash = container.header.hash;
header.data_size = file.len() as u64 - 1024;
        prop_assert_eq!(container.header, header);
    }
}
