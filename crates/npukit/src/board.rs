//! The Ethos-U NPUs of common chips and reference systems, as their makers document them.

use std::fmt;

use ethosu::Product::{self, U55, U65, U85};
use ethosu::Target;

/// A chip, or a reference system that can be built with one of several NPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Board {
    /// The names that it goes by, the usual one first.
    names: &'static [&'static str],
    /// Each NPU's product and MAC count. The one to compile for comes first.
    npus: &'static [(Product, u32)],
}

const fn board(names: &'static [&'static str], npus: &'static [(Product, u32)]) -> Board {
    Board { names, npus }
}

const ALIF_SMALL: &[(Product, u32)] = &[(U55, 128)];
const ALIF_DUAL: &[(Product, u32)] = &[(U55, 256), (U55, 128)];
const ALIF_WITH_U85: &[(Product, u32)] = &[(U85, 256), (U55, 256), (U55, 128)];

const BOARDS: &[Board] = &[
    board(&["ra8p1", "ra8"], &[(U55, 256)]),
    board(&["alif-e1", "e1"], ALIF_SMALL),
    board(&["alif-e1c", "e1c"], ALIF_SMALL),
    board(&["alif-b1", "b1"], ALIF_SMALL),
    board(&["alif-e3", "e3"], ALIF_DUAL),
    board(&["alif-e5", "e5"], ALIF_DUAL),
    board(&["alif-e7", "e7"], ALIF_DUAL),
    board(&["alif-e4", "e4"], ALIF_WITH_U85),
    board(&["alif-e6", "e6"], ALIF_WITH_U85),
    board(&["alif-e8", "e8"], ALIF_WITH_U85),
    board(&["himax-we2", "we2", "wiseeye2", "hx6538", "grove-vision-ai-v2"], &[(U55, 64)]),
    board(&["imx93"], &[(U65, 256)]),
    board(&["m55m1"], &[(U55, 256)]),
    board(
        &["corstone-300", "sse-300"],
        &[(U55, 128), (U55, 32), (U55, 64), (U55, 256), (U65, 256), (U65, 512)],
    ),
    board(
        &["corstone-310", "sse-310"],
        &[(U55, 256), (U55, 32), (U55, 64), (U55, 128), (U65, 256), (U65, 512)],
    ),
    board(&["corstone-315", "sse-315"], &[(U65, 256), (U65, 512)]),
    board(
        &["corstone-320", "sse-320"],
        &[(U85, 256), (U85, 128), (U85, 512), (U85, 1024), (U85, 2048)],
    ),
];

/// Words that may come before a part's name, in this order.
const PREFIXES: [&str; 11] = [
    "renesas", "ek", "alif", "ensemble", "balletto", "himax", "nxp", "nuvoton", "numaker",
    "numicro", "arm",
];

impl Board {
    /// Case, punctuation and the maker's name do not matter.
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        let plain = |name: &str| {
            let letters = name
                .to_ascii_lowercase()
                .replace(|letter: char| !letter.is_ascii_alphanumeric(), "");
            PREFIXES
                .into_iter()
                .fold(&*letters, |rest, prefix| rest.strip_prefix(prefix).unwrap_or(rest))
                .to_owned()
        };
        BOARDS.iter().copied().find(|board| board.names.iter().any(|own| plain(own) == plain(name)))
    }

    pub(crate) fn names() -> Vec<&'static str> {
        BOARDS.iter().map(|board| board.names[0]).collect()
    }

    /// Its NPUs, or those that it can be built with. `pack` compiles for the first.
    pub fn npus(self) -> Vec<Target> {
        let target = |&(product, macs): &(Product, u32)| {
            Target::ALL.into_iter().find(|target| (target.product, target.macs) == (product, macs))
        };
        self.npus.iter().filter_map(target).collect()
    }
}

impl fmt::Display for Board {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let npus = Vec::from_iter(self.npus().iter().map(Target::to_string));
        write!(f, "{} ({})", self.names[0], npus.join(" or "))
    }
}

#[test]
fn names_are_forgiving_and_every_npu_exists() {
    for name in
        ["i.MX 93", "NXP-iMX93", "Alif Ensemble E7", "ensemble_e7", "EK-RA8P1", "Corstone320"]
    {
        assert!(Board::from_name(name).is_some(), "{name}");
    }
    assert_eq!(Board::from_name("alif"), None);
    assert!(BOARDS.iter().all(|board| board.npus().len() == board.npus.len()));
}
