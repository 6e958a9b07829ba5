//! Checked access to FlatBuffers tables by field number, with no generated code.

use planus::errors::ErrorKind;
use planus::{SliceWithStartOffset, TableRead, Vector, VectorRead};

use super::Error;

#[derive(Clone, Copy)]
pub struct Table<'a>(planus::table_reader::Table<'a>);

/// A field's number in its table, and its name for error messages.
#[derive(Clone, Copy)]
pub struct Field(pub usize, pub &'static str);

impl<'a> Table<'a> {
    pub fn root(buffer: &'a [u8]) -> Result<Self, Error> {
        Self::from_buffer(SliceWithStartOffset { buffer, offset_from_start: 0 }, 0)
            .map_err(|kind| Error::Flatbuffer(format!("{kind} in the root table")))
    }

    pub fn optional<T: TableRead<'a>>(
        self,
        Field(number, name): Field,
    ) -> Result<Option<T>, Error> {
        self.0.access(number, "", name).map_err(|error| {
            let at = error.source_location.byte_offset;
            Error::Flatbuffer(format!("{name}, of the table at byte {at}, is outside the file"))
        })
    }

    /// A scalar, byte vector or string; zero or empty when absent.
    pub fn get<T: TableRead<'a> + Default>(self, field: Field) -> Result<T, Error> {
        Ok(self.optional(field)?.unwrap_or_default())
    }

    pub fn vector<T: VectorRead<'a>>(self, field: Field) -> Result<Vector<'a, T>, Error> {
        Ok(self.optional(field)?.unwrap_or(Vector::new_empty()))
    }

    pub fn tables(self, field: Field) -> Result<Vec<Self>, Error> {
        Ok(self.get::<Tables<'a>>(field)?.0)
    }
}

impl<'a> TableRead<'a> for Table<'a> {
    fn from_buffer(buffer: SliceWithStartOffset<'a>, offset: usize) -> Result<Self, ErrorKind> {
        planus::table_reader::Table::from_buffer(buffer, offset).map(Self)
    }
}

#[derive(Default)]
struct Tables<'a>(Vec<Table<'a>>);

impl<'a> TableRead<'a> for Tables<'a> {
    fn from_buffer(buffer: SliceWithStartOffset<'a>, offset: usize) -> Result<Self, ErrorKind> {
        let word = |at| <u32 as TableRead>::from_buffer(buffer, at).map(|word| word as usize);
        let start = offset.checked_add(word(offset)?).ok_or(ErrorKind::InvalidOffset)?;
        let tables = (1..=word(start)?).map(|index| Table::from_buffer(buffer, start + 4 * index));
        tables.collect::<Result<_, _>>().map(Self)
    }
}
