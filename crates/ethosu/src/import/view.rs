//! A tensor's elements as seen through strides, and the primitives that loop over such views.

use std::ops::Range;

use primitives::{Element, LOOPS, Operand, Primitive};

/// The error says why an operator cannot be lowered.
pub type Lowered<T = ()> = Result<T, String>;

/// A tensor has fewer bytes than this, which keeps all arithmetic on its strides within 64 bits.
pub const MAX_BYTES: i64 = 1 << 31;

#[derive(Clone, Debug)]
pub struct View {
    pub region: u8,
    pub element: Element,
    pub zero_point: i32,
    /// The tensor's bytes, which no view of it may leave.
    home: Range<i64>,
    start: i64,
    pub axes: Vec<Axis>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    pub length: i64,
    /// In bytes.
    pub stride: i64,
}

pub fn ensure(holds: bool, fault: &str) -> Lowered {
    if holds { Ok(()) } else { Err(fault.into()) }
}

pub fn misfit() -> String {
    "its shapes do not fit together".into()
}

impl View {
    pub fn dense(region: u8, offset: u32, element: Element, shape: &[i64]) -> Lowered<Self> {
        let start = i64::from(offset);
        let width = element.width() as i64;
        let bytes = shape.iter().try_fold(width, |bytes, &length| bytes.checked_mul(length.max(1)));
        ensure(bytes.is_some_and(|bytes| bytes < MAX_BYTES), "a tensor has 2 GiB or more")?;
        let count = shape.iter().product::<i64>();
        let home = start..start + count * width;
        let axes = vec![Axis { length: count, stride: width }];
        Self { region, element, zero_point: 0, home, start, axes }.reshape(shape)
    }

    pub fn shape(&self) -> Vec<i64> {
        self.axes.iter().map(|axis| axis.length).collect()
    }

    pub fn dimensions<const RANK: usize>(&self) -> Lowered<[i64; RANK]> {
        self.shape().try_into().map_err(|_| format!("a tensor does not have {RANK} dimensions"))
    }

    pub fn count(&self) -> i64 {
        self.axes.iter().map(|axis| axis.length).product()
    }

    pub fn is_float(&self) -> bool {
        self.element == Element::Float32
    }

    /// An axis's index. A negative number counts from the last.
    pub fn axis(&self, number: i64) -> Lowered<usize> {
        let rank = self.axes.len() as i64;
        ensure((-rank..rank).contains(&number), "it names an axis that the tensor lacks")?;
        Ok(number.rem_euclid(rank) as usize)
    }

    /// For a view that is still dense.
    pub fn reshape(&self, shape: &[i64]) -> Lowered<Self> {
        let mut bytes = self.element.width() as i64;
        let mut axes = Vec::new();
        for &length in shape.iter().rev() {
            axes.insert(0, Axis { length, stride: bytes });
            let next = bytes.checked_mul(length.max(1));
            bytes = next.filter(|&bytes| bytes < MAX_BYTES && length >= 0).ok_or_else(misfit)?;
        }
        let reshaped = self.with_axes(axes);
        if reshaped.count() == self.count() { Ok(reshaped) } else { Err(misfit()) }
    }

    pub fn flat(&self) -> Self {
        self.with_axes([Axis { length: self.count(), stride: self.element.width() as i64 }])
    }

    /// The same first element, and any way on from it.
    pub fn with_axes(&self, axes: impl Into<Vec<Axis>>) -> Self {
        Self { axes: axes.into(), ..self.clone() }
    }

    /// `length` elements of an axis, `step` apart.
    pub fn slice(&self, axis: usize, first: i64, length: i64, step: i64) -> Lowered<Self> {
        let mut view = self.clone();
        let whole = *self.axes.get(axis).ok_or_else(misfit)?;
        let last = first.saturating_add(step.saturating_mul(length.saturating_sub(1)));
        let is_inside = length > 0 && [first, last].iter().all(|at| (0..whole.length).contains(at));
        ensure(is_inside || length == 0, "it reaches outside a tensor")?;
        view.start += if is_inside { first * whole.stride } else { 0 };
        view.axes[axis] = Axis { length, stride: if length > 1 { step * whole.stride } else { 0 } };
        Ok(view)
    }

    /// Each axis is given by its old index, or is a new one of length 1.
    pub fn arrange(&self, order: impl IntoIterator<Item = impl Into<Option<usize>>>) -> Self {
        let axis =
            |old: Option<usize>| old.map_or(Axis { length: 1, stride: 0 }, |old| self.axes[old]);
        self.with_axes(order.into_iter().map(|old| axis(old.into())).collect::<Vec<_>>())
    }

    /// Repeats it along new first axes, and along those of length 1.
    pub fn broadcast(&self, shape: &[i64]) -> Lowered<Self> {
        let mut own = self.axes.iter().rev();
        let axes = shape.iter().rev().map(|&length| match own.next() {
            Some(axis) if axis.length == length => Ok(*axis),
            Some(Axis { length: 1, .. }) | None => Ok(Axis { length, stride: 0 }),
            Some(_) => Err(misfit()),
        });
        let mut axes = axes.collect::<Lowered<Vec<_>>>()?;
        axes.reverse();
        if own.all(|axis| axis.length == 1) { Ok(self.with_axes(axes)) } else { Err(misfit()) }
    }
}

/// One loop: how often it runs, and the stride of each operand.
#[derive(Clone, Copy)]
struct Loop {
    count: i64,
    strides: [i64; 4],
}

/// `template` over views of one shape, of which the last `template.inner` axes make each result.
///
/// There is one primitive unless the loops are too many. If the template copies runs, the runs
/// are made as long as they can be.
pub fn nest(
    mut template: Primitive,
    views: &[&View],
) -> Lowered<impl Iterator<Item = Lowered<Primitive>> + use<>> {
    let shape = views[0].shape();
    ensure(views.iter().all(|view| view.shape() == shape), &misfit())?;
    let level = |index: usize| Loop {
        count: shape[index],
        strides: std::array::from_fn(|slot| {
            views.get(slot).map_or(0, |view| view.axes[index].stride)
        }),
    };
    let first_inner = shape.len() - usize::from(template.inner);
    let [mut outer, mut inner] =
        [0..first_inner, first_inner..shape.len()].map(|levels| merge(levels.map(level)));
    if template.operation.copies_runs() {
        let width = views[0].element.width() as i64;
        let run = outer.pop_if(|last| last.strides == [width, width, 0, 0]);
        template.parameters.set_extra((run.map_or(1, |run| run.count) * width) as u32);
    }
    if template.inner > 0 && inner.is_empty() {
        inner.push(Loop { count: 1, strides: [0; 4] });
    }
    ensure(inner.len() <= LOOPS, "it reduces over too many axes")?;
    ensure(inner.iter().all(|axis| axis.count > 0), "it reduces over nothing")?;
    template.inner = inner.len() as u8;

    let is_empty = shape.contains(&0);
    outer.append(&mut inner);
    let kept = outer.split_off(outer.len().saturating_sub(LOOPS));
    for (operand, view) in template.operands.iter_mut().zip(views) {
        *operand = Operand::new(view.region, 0, view.element, [0; LOOPS]);
        operand.zero_point = view.zero_point;
    }
    for (level, Loop { count, strides }) in (LOOPS - kept.len()..).zip(kept) {
        template.counts[level] = narrow(count)?;
        for (operand, stride) in template.operands.iter_mut().zip(strides) {
            operand.strides[level] = narrow(stride)?;
        }
    }

    let views: Vec<_> = views.iter().map(|view| (view.start, view.home.clone())).collect();
    let copies = outer.iter().fold(i64::from(!is_empty), |all, it| all.saturating_mul(it.count));
    Ok((0..copies).map(move |number| {
        let mut primitive = template;
        for (slot, (start, _)) in views.iter().enumerate() {
            let (_, offset) = outer.iter().rev().fold((number, *start), |(rest, offset), level| {
                (rest / level.count, offset + rest % level.count * level.strides[slot])
            });
            primitive.operands[slot].offset = narrow(offset)?;
        }
        let is_at_home = |((.., reach), (_, home)): ((_, _, Range<i64>), &(_, Range<i64>))| {
            home.start <= reach.start && reach.end <= home.end
        };
        ensure(primitive.reaches().zip(&views).all(is_at_home), "it reaches outside a tensor")?;
        Ok(primitive)
    }))
}

/// Drops loops that run once, and joins neighbours that every operand walks as one.
fn merge(loops: impl Iterator<Item = Loop>) -> Vec<Loop> {
    let mut merged: Vec<Loop> = Vec::new();
    for next in loops.filter(|axis| axis.count != 1) {
        let continues = |last: &mut Loop| {
            last.strides == next.strides.map(|stride| stride.saturating_mul(next.count))
        };
        let outer = merged.pop_if(continues).map_or(1, |last| last.count);
        merged.push(Loop { count: next.count.saturating_mul(outer), ..next });
    }
    merged
}

fn narrow<T: TryFrom<i64>>(value: i64) -> Lowered<T> {
    T::try_from(value).map_err(|_| "a stride or a count does not fit 32 bits".into())
}
