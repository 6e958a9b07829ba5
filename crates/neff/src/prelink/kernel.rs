//! `kernel_info_table`, in which a core looks up the function for an opcode.

use object::read::elf::{ElfFile32, ProgramHeader};
use object::{Endianness, Object, ObjectSection, ObjectSymbol, elf};

use super::elf::Elf;
use super::refuse;
use crate::{Code, Finding};

const NAME: &str = "kernel_info_table";

/// One row of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Kernel {
    /// The instruction's opcode.
    pub opcode: u8,
    /// Tells apart the functions of one opcode.
    pub spec: u8,
    /// The function's link address.
    pub function: u32,
}

impl Kernel {
    fn new(&[_, _, spec, opcode, function @ ..]: &[u8; 8]) -> Self {
        Self { opcode, spec, function: u32::from_le_bytes(function) }
    }
}

/// The table at a link address, or else where a symbol or section names it; `None` if nothing does.
///
/// The table has no terminator. Unless the ELF gives its size, it ends before the first row that
/// is not two zero bytes, a key and an address in an executable segment.
pub fn kernels(library: &[u8], at: Option<u32>) -> Result<Option<Vec<Kernel>>, Box<Finding>> {
    let elf = Elf::parse(library)?;
    let Some((address, size)) = at.map(|at| (at, 0)).or_else(|| named(library)) else {
        return Ok(None);
    };
    let loads = || elf.headers.iter().filter(|header| header.p_type(elf.endian) == elf::PT_LOAD);
    let from = |header, address| elf.contents_from(header, address).filter(|rest| !rest.is_empty());
    let is_row = |row: &&[u8; 8]| {
        let mut code = loads().filter(|header| header.p_flags(elf.endian) & elf::PF_X != 0);
        row.starts_with(&[0, 0]) && code.any(|code| from(code, Kernel::new(row).function).is_some())
    };
    let rows = loads().find_map(|header| from(header, address)).unwrap_or_default().as_chunks().0;
    let count = if size > 0 { size / 8 } else { rows.iter().take_while(is_row).count() };
    match rows.get(..count) {
        Some(rows @ [_, ..]) => Ok(Some(rows.iter().map(Kernel::new).collect())),
        _ => Err(refuse(Code::PrelinkKernelTable, format!("no {NAME} is at {address:#010x}"))),
    }
}

/// The address and size of the symbol or section.
fn named(library: &[u8]) -> Option<(u32, usize)> {
    let file = ElfFile32::<Endianness>::parse(library).ok()?;
    let mut symbols = file.symbols().chain(file.dynamic_symbols());
    let symbol = symbols.find(|symbol| !symbol.is_undefined() && symbol.name() == Ok(NAME));
    let (address, size) = symbol.map(|symbol| (symbol.address(), symbol.size())).or_else(|| {
        let is_table = |name: &str| name.trim_start_matches('.') == NAME;
        let section = file.sections().find(|section| section.name().is_ok_and(is_table))?;
        Some((section.address(), section.size()))
    })?;
    address.try_into().ok().zip(size.try_into().ok())
}
