//! The DMA blocks of an engine's JSON. Their descriptors are parsed when they are first needed.

use std::borrow::Cow;
use std::sync::OnceLock;

use serde::Deserialize;
use serde_json::value::RawValue;
use smallvec::SmallVec;

use super::movement::{Base, Movement, Operation, Side};
use super::step::{Lowered, Unsupported, unsupported};
use super::strided::Strided;
use super::variables::Variables;
use crate::isa::enums::Dt;
use crate::survey::{BYTE_ORDER_MARK, without_position};

/// Real descriptors have four.
const MAX_DIMENSIONS: usize = 8;

#[derive(Deserialize)]
pub struct Block<'a> {
    #[serde(default)]
    pub id: u32,
    #[serde(default, borrow)]
    queue: Cow<'a, str>,
    #[serde(default, borrow)]
    instance_name: Cow<'a, str>,
    pub semaphore: Option<u32>,
    #[serde(borrow)]
    desc: Option<&'a RawValue>,
    #[serde(skip)]
    movements: OnceLock<Lowered<Vec<Movement>>>,
}

#[derive(Deserialize)]
struct Descriptors<'a>(
    #[serde(borrow, deserialize_with = "crate::manifest::one_or_many")] Vec<Descriptor<'a>>,
);

#[derive(Deserialize)]
struct Descriptor<'a> {
    #[serde(borrow)]
    op: Option<Text<'a>>,
    #[serde(borrow)]
    from: Option<Text<'a>>,
    #[serde(default)]
    from_off: i64,
    from_sizes: Option<SmallVec<[u64; 4]>>,
    from_steps: Option<SmallVec<[i64; 4]>>,
    #[serde(borrow)]
    from_dtype: Option<Text<'a>>,
    #[serde(default, borrow)]
    from_arr: Vec<Term<'a>>,
    #[serde(borrow)]
    to: Text<'a>,
    #[serde(default)]
    to_off: i64,
    to_sizes: SmallVec<[u64; 4]>,
    to_steps: SmallVec<[i64; 4]>,
    #[serde(borrow)]
    to_dtype: Option<Text<'a>>,
    #[serde(borrow)]
    transpose_op: Option<Text<'a>>,
    transpose_shape: Option<[u64; 4]>,
    transpose_element_size: Option<u64>,
}

#[derive(Deserialize)]
struct Term<'a> {
    #[serde(borrow)]
    from: Text<'a>,
    #[serde(default)]
    from_off: i64,
    from_sizes: SmallVec<[u64; 4]>,
    from_steps: SmallVec<[i64; 4]>,
    #[serde(borrow)]
    from_dtype: Text<'a>,
    scale: Option<f32>,
}

/// Serde copies a `Cow` that is inside an `Option`.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

fn unreadable(error: serde_json::Error) -> Unsupported {
    Unsupported(format!("a DMA block that cannot be read: {}", without_position(&error)))
}

impl<'a> Block<'a> {
    /// Those of an engine's JSON.
    pub fn list(json: &'a [u8]) -> Lowered<Vec<Self>> {
        #[derive(Deserialize)]
        struct Manifest<'a> {
            #[serde(default, borrow)]
            dma: Vec<Block<'a>>,
        }
        let json = json.strip_prefix(BYTE_ORDER_MARK).unwrap_or(json);
        Ok(serde_json::from_slice::<Manifest<'_>>(json).map_err(unreadable)?.dma)
    }

    /// What a trigger calls its queue.
    pub fn name(&self) -> &str {
        if self.instance_name.is_empty() { &self.queue } else { &self.instance_name }
    }

    pub fn movements(&self, variables: &Variables<'_>) -> Lowered<&[Movement]> {
        let lower = || {
            let text = self.desc.map_or("[]", RawValue::get);
            let Descriptors(list) = serde_json::from_str(text).map_err(unreadable)?;
            list.iter().map(|descriptor| descriptor.lower(variables)).collect()
        };
        self.movements.get_or_init(lower).as_deref().map_err(Clone::clone)
    }
}

impl Descriptor<'_> {
    fn lower(&self, variables: &Variables<'_>) -> Lowered<Movement> {
        let side =
            |name: &Text<'_>, start, sizes: &[u64], steps: &[i64], dtype: Option<&Text<'_>>| {
                let ([run, counts @ ..], [1, steps @ ..]) = (sizes, steps) else {
                    return unsupported!("a DMA descriptor whose first step is not 1");
                };
                if counts.len() != steps.len() || sizes.len() > MAX_DIMENSIONS {
                    return unsupported!("a DMA descriptor with {} sizes", sizes.len());
                }
                let dimensions =
                    counts.iter().zip(steps).map(|(&count, &step)| (count, step).into());
                Ok(Side {
                    base: Base::Variable(variables.named(&name.0)?),
                    bytes: Strided::new(start, *run, dimensions),
                    dtype: dtype.map(|name| Dt::from_name(&name.0)).transpose()?,
                })
            };
        let to =
            side(&self.to, self.to_off, &self.to_sizes, &self.to_steps, self.to_dtype.as_ref())?;
        let from = || match (&self.from, &self.from_sizes, &self.from_steps) {
            (Some(name), Some(sizes), Some(steps)) => {
                side(name, self.from_off, sizes, steps, self.from_dtype.as_ref())
            }
            _ => unsupported!("a DMA descriptor with no source"),
        };

        match (self.op.as_ref().map(|op| &*op.0), &self.transpose_op, to.dtype) {
            (None | Some("copy"), None, _) => Movement::new([from()?].into(), to, Operation::Copy),
            (Some("cast"), None, _) => Movement::between(from()?, to),
            (Some("fma" | "add"), None, Some(dtype)) if !self.from_arr.is_empty() => {
                let term = |it: &Term<'_>| {
                    let dtype = Some(&it.from_dtype);
                    let side = side(&it.from, it.from_off, &it.from_sizes, &it.from_steps, dtype)?;
                    Ok((side, (Dt::from_name(&it.from_dtype.0)?, it.scale.unwrap_or(1.0))))
                };
                let (sources, terms) = self.from_arr.iter().map(term).collect::<Lowered<_>>()?;
                Movement::new(sources, to, Operation::Sum { terms, dtype })
            }
            (None | Some("transpose"), Some(Text(order)), _) => {
                match (&**order, self.transpose_shape, self.transpose_element_size) {
                    ("WZXY", Some([.., rows, columns]), Some(width)) => {
                        let operation = Operation::Transpose { rows, columns, width };
                        Movement::new([from()?].into(), to, operation)
                    }
                    _ => unsupported!("this form of the DMA transpose {order}"),
                }
            }
            (op, ..) => unsupported!("this form of the DMA operation {}", op.unwrap_or("copy")),
        }
    }
}
