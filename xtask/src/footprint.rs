//! Reads stack use off `objdump`'s listing of a linked Thumb image.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result, ensure};

#[derive(Default)]
struct Function<'a> {
    /// Every push and stack adjustment added up, which bounds any one path.
    frame: u32,
    callees: BTreeSet<&'a str>,
}

/// Who calls whom. A call through a pointer counts only if it is declared.
pub struct Calls<'a>(HashMap<&'a str, Function<'a>>);

impl<'a> Calls<'a> {
    pub fn read(listing: &'a str) -> Result<Self> {
        let functions = listing.split("\n\n").filter_map(|text| {
            let (title, body) = text.split_once(">:\n")?;
            let name = title.rsplit_once('<')?.1;
            Some(parse(name, body).map(|function| (name, function)))
        });
        // Static functions of one name become one, which can only overstate.
        let mut merged = HashMap::<_, Function>::new();
        for entry in functions {
            let (name, function) = entry?;
            let known = merged.entry(name).or_default();
            known.frame = known.frame.max(function.frame);
            known.callees.extend(function.callees);
        }
        Ok(Self(merged))
    }

    pub fn with_pointers(mut self, caller: &'a str, callees: &[&'a str]) -> Self {
        self.0.entry(caller).or_default().callees.extend(callees);
        self
    }

    pub fn largest_frame(&self) -> u32 {
        self.0.values().map(|function| function.frame).max().unwrap_or(0)
    }

    /// The bytes of stack of the deepest chain of calls from any of `roots`.
    pub fn deepest(&self, roots: &[&str]) -> Result<u32> {
        self.below(roots.iter().copied(), 0)
    }

    fn below<'b>(&self, mut names: impl Iterator<Item = &'b str>, depth: usize) -> Result<u32> {
        names.try_fold(0, |most, name| {
            ensure!(depth < self.0.len(), "{name} is recursive");
            let function = self.0.get(name).with_context(|| format!("no {name} in the image"))?;
            let below = self.below(function.callees.iter().copied(), depth + 1)?;
            Ok(most.max(function.frame + below))
        })
    }
}

fn parse<'a>(name: &str, body: &'a str) -> Result<Function<'a>> {
    let mut function = Function::default();
    for line in body.lines() {
        let [_, _, mnemonic, operands, ..] = line.split('\t').collect::<Vec<_>>()[..] else {
            continue;
        };
        function.frame += pushed(mnemonic, operands)
            .with_context(|| format!("the stack of {name} cannot be measured: {line}"))?;
        let target =
            operands.split_once('<').and_then(|(_, target)| target.split(['+', '>']).next());
        function
            .callees
            .extend(target.filter(|&target| mnemonic.starts_with('b') && target != name));
    }
    Ok(function)
}

/// The bytes of stack that an instruction takes.
fn pushed(mnemonic: &str, operands: &str) -> Option<u32> {
    let immediate = || operands.rsplit_once('#')?.1.trim_matches(['-', ']', '!']).parse().ok();
    match mnemonic.split('.').next()? {
        "push" | "stmdb" if operands.starts_with(['{', 's']) => {
            Some(4 * operands.split_once('{')?.1.split(',').count() as u32)
        }
        "vpush" => {
            let mut ends = operands.trim_matches(['{', '}']).split('-');
            let number = |register: &str| register.strip_prefix('d')?.parse::<u32>().ok();
            let first = number(ends.next()?)?;
            Some(8 * (ends.next().map_or(Some(first), number)? - first + 1))
        }
        "sub" | "subw" if operands.starts_with("sp,") => immediate(),
        _ if operands.contains("[sp, #-") && operands.ends_with('!') => immediate(),
        _ => Some(0),
    }
}

#[test]
fn the_deepest_chain_counts_with_declared_pointers() {
    let listing = "0 <a>:\n0:\tb5f0\tpush\t{r4, lr}\n2:\tb082\tsub\tsp, #8\n4:\tf000 f802\tbl\tc <b>\n8:\tf000 f800\tbl\tc <b>\n\n\
                   c <b>:\nc:\tf84d bd04\tstr.w\tfp, [sp, #-4]!\n\n10 <c>:\n10:\ted2d 8b06\tvpush\t{d8-d10}";
    let calls = Calls::read(listing).unwrap();
    assert_eq!((calls.deepest(&["a"]).unwrap(), calls.largest_frame()), (20, 24));
    assert_eq!(calls.with_pointers("b", &["c"]).deepest(&["a"]).unwrap(), 44);
}
